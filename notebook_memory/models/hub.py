"""Files from the Hugging Face hub."""

_PROBE_SECONDS = 10


def fetch(name: str, files: tuple[str, ...], revision: str | None = None, *, offline: bool = False) -> list[str]:
    """Download a model's files, and return their local paths.

    With no network only the hub's own cache is tried, as a download would retry for 23 s.
    """
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    if not offline:
        try:
            get_hf_file_metadata(hf_hub_url(name, files[0], revision=revision), timeout=_PROBE_SECONDS)
        except Exception as error:  # the hub's HTTP library differs by version; the download below reports the cause
            offline = getattr(error, "response", None) is None
    return [hf_hub_download(name, file, revision=revision, local_files_only=offline) for file in files]
