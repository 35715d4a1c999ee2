"""A notebook to a plan: topics, merges, conflicts and the digest; the optional LLM."""
