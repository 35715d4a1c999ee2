// Generated from the server's OpenAPI file by `make client-types`. Do not edit.

import type { CallOptions, WriteOptions } from "../options.js";
import type * as api from "./types.js";

export const VERBS = {
  search: { writes: false, takesProject: true },
  context: { writes: false, takesProject: true },
  relevant_to: { writes: false, takesProject: true },
  get: { writes: false, takesProject: true },
  read: { writes: false, takesProject: true },
  list: { writes: false, takesProject: true },
  links: { writes: false, takesProject: true },
  history: { writes: false, takesProject: true },
  diff: { writes: false, takesProject: true },
  why: { writes: false, takesProject: true },
  deleted: { writes: false, takesProject: true },
  projects: { writes: false, takesProject: true },
  remember: { writes: true, takesProject: true },
  supersede: { writes: true, takesProject: true },
  write: { writes: true, takesProject: true },
  append: { writes: true, takesProject: true },
  edit: { writes: true, takesProject: true },
  confirm: { writes: true, takesProject: true },
  pin: { writes: true, takesProject: true },
  seal: { writes: true, takesProject: true },
  move: { writes: true, takesProject: true },
  rename_project: { writes: true, takesProject: true },
  delete: { writes: true, takesProject: true },
  restore: { writes: true, takesProject: true },
  forget: { writes: true, takesProject: true },
  review: { writes: false, takesProject: true },
  accept: { writes: true, takesProject: true },
  reject: { writes: true, takesProject: true },
  consolidate: { writes: true, takesProject: true },
  runs: { writes: false, takesProject: true },
  undo: { writes: true, takesProject: true },
  status: { writes: false, takesProject: true },
  ingest: { writes: true, takesProject: true },
  import: { writes: true, takesProject: true },
  export: { writes: false, takesProject: false },
  remove: { writes: true, takesProject: false },
} as const;

export type Verb = keyof typeof VERBS;

export abstract class Verbs {
  protected abstract call<Reply>(verb: Verb, args: object, options?: WriteOptions): Promise<Reply>;

  /**
   * Find the passages that answer a question, in every notebook that the caller may read.
   */
  search(args: api.SearchRequest, options?: CallOptions): Promise<api.SearchResult> {
    return this.call("search", args, options);
  }

  /**
   * Give text for a prompt: the pinned notes, then the statements that matter most, each with its source.
   */
  context(args: api.ContextRequest = {}, options?: CallOptions): Promise<api.Context> {
    return this.call("context", args, options);
  }

  /**
   * Find the few facts that are worth showing with a prompt that did not ask for any. Often there are none.
   */
  relevant_to(args: api.RelevantToRequest, options?: CallOptions): Promise<api.SearchResult> {
    return this.call("relevant_to", args, options);
  }

  /**
   * Give the current value of a key. The caller's own notebook is asked before the shared ones.
   */
  get(args: api.GetRequest, options?: CallOptions): Promise<api.Note | api.NoValue> {
    return this.call("get", args, options);
  }

  /**
   * Read one note.
   */
  read(args: api.ReadRequest, options?: CallOptions): Promise<api.Note> {
    return this.call("read", args, options);
  }

  /**
   * List the notes that the caller may read, all at once or a page at a time.
   *
   * A note passes the filters if any of its statements does.
   */
  list(args: api.ListRequest = {}, options?: CallOptions): Promise<api.NoteList> {
    return this.call("list", args, options);
  }

  /**
   * Find the notes that a note links to, those that link to it, and those that resemble it.
   */
  links(args: api.LinksRequest, options?: CallOptions): Promise<api.Links> {
    return this.call("links", args, options);
  }

  /**
   * List the versions of a note, also under the paths that it had before a `move`.
   */
  history(args: api.HistoryRequest, options?: CallOptions): Promise<api.History> {
    return this.call("history", args, options);
  }

  /**
   * Compare two versions of a note.
   */
  diff(args: api.DiffRequest, options?: CallOptions): Promise<api.Diff> {
    return this.call("diff", args, options);
  }

  /**
   * Trace each statement of a note to where it came from, through merges and moves.
   */
  why(args: api.WhyRequest, options?: CallOptions): Promise<api.Statements> {
    return this.call("why", args, options);
  }

  /**
   * List the deleted and expired notes that `restore` can bring back.
   */
  deleted(args: api.DeletedRequest = {}, options?: CallOptions): Promise<api.DeletedNotes> {
    return this.call("deleted", args, options);
  }

  /**
   * List the projects that the caller's notes name, whichever one the memory is bound to.
   */
  projects(args: api.ProjectsRequest = {}, options?: CallOptions): Promise<api.Projects> {
    return this.call("projects", args, options);
  }

  /**
   * Store one fact. It is on disk, and can be found, when this returns.
   *
   * A new fact becomes a note. One that is known already makes no second note, and gets a stamp for each new
   * source. The same words with another title, project, `applies_to`, tags or `fields` are another fact.
   *
   * With a `key` it replaces the value that the key has for the same project and `applies_to`. A value has one
   * source, which a repeat changes only if it confirms the value. What is unconfirmed changes nothing that is
   * confirmed: another value waits in `review`, and a repeat's settings are left out, with a notice.
   */
  remember(args: api.RememberRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("remember", args, options);
  }

  /**
   * Say that a statement no longer holds, and which one has taken its place.
   *
   * The old statement stays in its note, marked as replaced, and search gives its successor instead. An unconfirmed
   * statement replaces no confirmed one: that claim waits in `review`. So does a second successor for a statement
   * that has one. Where `by` was itself replaced by `old`, the fact has changed back, and `by` holds again.
   */
  supersede(args: api.SupersedeRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("supersede", args, options);
  }

  /**
   * Write a whole note at a path of your choice. The header gets the fields that say where it came from.
   *
   * Statements that the note had before keep their source and state. New ones beside them get stamps, unless they
   * have the header's source and state.
   */
  write(args: api.WriteRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("write", args, options);
  }

  /**
   * Add one statement at the end of a note, as a list item with a stamp of its own.
   */
  append(args: api.AppendRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("append", args, options);
  }

  /**
   * Replace a piece of text in a note, or else set fields of its header.
   *
   * The changed statement gets a stamp with the edit's source and state, and all others keep theirs. In a note that
   * is one fact, such as a key's value, the header takes them instead.
   */
  edit(args: api.EditRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("edit", args, options);
  }

  /**
   * Mark a note, or one statement of it, as checked by a person. It keeps its own source and date.
   */
  confirm(args: api.ConfirmRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("confirm", args, options);
  }

  /**
   * Put a note first in every context, or stop doing so.
   */
  pin(args: api.PinRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("pin", args, options);
  }

  /**
   * Encrypt a note's body, and forget its plain text for good. The header stays readable.
   */
  seal(args: api.SealRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("seal", args, options);
  }

  /**
   * Move a note, and update the links to it and its own relative links. Within a notebook its history goes along.
   *
   * Only the links' targets change. The notices name the notes that were updated, and any that could not be.
   */
  move(args: api.MoveRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("move", args, options);
  }

  /**
   * Give all notes of one project to another, in every notebook that the caller may write to.
   */
  rename_project(args: api.RenameProjectRequest, options?: WriteOptions): Promise<api.Renamed> {
    return this.call("rename_project", args, options);
  }

  /**
   * Delete a note or one statement. It stays in history, so `restore` brings it back; `forget` is for good.
   */
  delete(args: api.DeleteRequest, options?: WriteOptions): Promise<api.Deleted> {
    return this.call("delete", args, options);
  }

  /**
   * Put an earlier version of a note back, as a new step in its history.
   */
  restore(args: api.RestoreRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("restore", args, options);
  }

  /**
   * Remove every trace of something from notes, history, review and indexes. It cannot be undone.
   *
   * Give exactly one of `path`, `key`, `source`, `item` and `everything`. It follows a statement through edits,
   * moves and merges. Other statements with the same words stay, and are named in `resembling`.
   */
  forget(args: api.ForgetRequest = {}, options?: WriteOptions): Promise<api.Forgotten> {
    return this.call("forget", args, options);
  }

  /**
   * List what waits for a person: unconfirmed corrections, conflicts, and facts that may have changed.
   */
  review(args: api.ReviewRequest = {}, options?: CallOptions): Promise<api.Review> {
    return this.call("review", args, options);
  }

  /**
   * Take a proposed correction, with every field that it states, or keep one side of a conflict.
   *
   * For a "change" or a "replacement" it means "replaces it": the second side is confirmed and replaces the first.
   * For an "orphan" it means "holds again". With no `keep`, the newer side of a "number", "name" or "negation"
   * replaces the older in the same way.
   */
  accept(args: api.AcceptRequest, options?: WriteOptions): Promise<api.Note> {
    return this.call("accept", args, options);
  }

  /**
   * Drop a proposed correction, or keep both sides of a conflict and never raise it again.
   *
   * For a "change" or a "replacement" it means "both hold". For an "orphan" it means "stays replaced".
   */
  reject(args: api.RejectRequest, options?: WriteOptions): Promise<api.Rejected> {
    return this.call("reject", args, options);
  }

  /**
   * Run the nightly pass on one notebook: merge stale notes, retire expired ones, and send conflicts to review.
   */
  consolidate(args: api.ConsolidateRequest = {}, options?: WriteOptions): Promise<api.Run> {
    return this.call("consolidate", args, options);
  }

  /**
   * List the past passes over the caller's notebooks.
   */
  runs(args: api.RunsRequest = {}, options?: CallOptions): Promise<api.Runs> {
    return this.call("runs", args, options);
  }

  /**
   * Reverse a pass, an import, a fix or a single commit. A note that has changed since is left as it is.
   */
  undo(args: api.UndoRequest = {}, options?: WriteOptions): Promise<api.Undone> {
    return this.call("undo", args, options);
  }

  /**
   * Say how the caller's notebooks are doing. It brings their indexes up to date, and writes nothing else.
   */
  status(args: api.StatusRequest = {}, options?: CallOptions): Promise<api.Status> {
    return this.call("status", args, options);
  }

  /**
   * Store the new turns of a chat as notes, with secrets masked.
   *
   * Calls with one `source` extend one chat, whether they send the new turns, the whole history or its last few turns.
   * Each turn is cited by its number, as in "chat/7#3". If the server has an LLM, that draws facts from the new turns.
   */
  ingest(args: api.IngestRequest, options?: WriteOptions): Promise<api.Imported> {
    return this.call("ingest", args, options);
  }

  /**
   * Remove an owner for good: their tokens, their notebook with its history, and the server's cache of it.
   *
   * An owner who has no notebook is no error. What they wrote in shared notebooks stays, and is named in `out_of_reach`.
   */
  remove(args: api.RemoveRequest, options?: WriteOptions): Promise<api.Removed> {
    return this.call("remove", args, options);
  }
}
