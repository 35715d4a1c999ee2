// Generated from the server's OpenAPI file by `make client-types`. Do not edit.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /**
         * AcceptRequest
         * @description The arguments of `accept`.
         */
        AcceptRequest: {
            /** @description The `id` of a `ReviewItem` or a `Pending`. */
            item: string;
            /** @description For a conflict, the side that is right: 1 or 2. It becomes confirmed. The other one is deleted, and can be restored. In a "change" or a "replacement", the other one stays, marked as replaced. */
            keep?: number | null;
            /** @description On what ground it is accepted. That goes into history. */
            source?: string | null;
            /** @description For a correction whose note has changed since it was proposed, that note's present version. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * AppendRequest
         * @description The arguments of `append`.
         */
        AppendRequest: {
            /** @description The note, which is created if it is not there. */
            path: string;
            /** @description The statement. A list, such as "- [ ] Buy garlic", is added as its items. */
            text: string;
            /** @description Where it came from. */
            source?: string | null;
            /** @description Whether a person stated or checked it. The default is false. */
            confirmed?: boolean;
            /** @description The version that the note must be at. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * ChainLink
         * @description A statement that another one replaced, or was replaced by.
         */
        ChainLink: {
            /** @description The note that it is in. */
            path: string;
            /** @description Its first line there, or null for a key's former value, which only history has. */
            line: number | null;
            /** @description What it says. For a sealed note that is the title. */
            text: string;
            /** @description Its source. */
            source: string;
            /** @description Whether a person stated or checked it. */
            confirmed: boolean;
            /**
             * Format: date-time
             * @description When it was made.
             */
            updated: string;
            /** @description When it was replaced, or null if it holds. */
            until: string | null;
        };
        /**
         * ConfirmRequest
         * @description The arguments of `confirm`.
         */
        ConfirmRequest: {
            /** @description The note. */
            path: string;
            /** @description Only the statement on this line, as a `Hit` gives it. */
            line?: number | null;
            /** @description On what ground it is confirmed. That goes into the note's history. */
            source?: string | null;
            /** @description The version that the note must be at. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * ConsolidateRequest
         * @description The arguments of `consolidate`.
         */
        ConsolidateRequest: {
            /** @description Write nothing, and give the `diff` instead. The default is false. */
            dry_run?: boolean;
            /** @description Do nothing unless the notebook's nightly hour has passed since its last run. The default is false. */
            if_due?: boolean;
            /** @description A shared notebook, in place of the caller's own. */
            notebook?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Context
         * @description Text for a prompt.
         */
        Context: {
            /** @description The statements with their sources, between `<memory>` tags that no note can close. */
            text: string;
            /** @description What `text` costs, which is never over the budget. */
            tokens: number;
            /** @description The statements that are in it. */
            hits: components["schemas"]["Hit"][];
            /** @description How many more there were. */
            left_out: number;
            /** @description How well the notes answer the question, as in `SearchResult`; null for an overview. */
            match: ("strong" | "weak" | "none") | null;
            /** @description What was skipped, mended or done with a lesser model, and what to do about it. */
            notices: string[];
        };
        /**
         * ContextRequest
         * @description The arguments of `context`.
         */
        ContextRequest: {
            /** @description The task or question at hand. With none, it gives an overview of the most important notes. */
            question?: string | null;
            /** @description The budget, from 1 to 200,000. Statements are never cut to fit it. The default is 1000. */
            tokens?: number;
            /** @description Only notes in this folder. */
            under?: string;
            /** @description Have larger models read the best hits. The order and `match` get better, in some tenths of a second. The default is false. */
            deep?: boolean;
            /** @description Answer with what held at this time, by the statements' dates. A date includes the whole day. */
            as_of?: string | null;
            /** @description Give replaced statements too, each after what holds in its place. The default is false. */
            outdated?: boolean;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
            /** @description false leaves out the notes of that kind, such as ingested chats, unless they are pinned. The default is true. */
            episodes?: boolean;
            /** @description Only notes of this kind, or of any of these kinds. */
            kind?: string | string[] | null;
            /** @description Only notes that have all of these tags. */
            tags?: string | string[] | null;
            /** @description Only statements from this time on. */
            since?: string | null;
            /** @description Only statements up to this time. A date includes the whole day. */
            until?: string | null;
            /** @description Only confirmed statements for true, and only unconfirmed ones for false. */
            confirmed?: boolean | null;
            /** @description Only statements from this source, or from any of these. "chat/42" covers "chat/42#3". */
            source?: string | string[] | null;
            /** @description Only notes whose own fields pass, as in `{"chat": "c1", "score": {"gte": 0.5}}`. The tests are "eq", "ne", "in", "gt", "gte", "lt", "lte" and "present". A list passes if any of its items does. */
            where?: {
                [key: string]: components["schemas"]["JsonValue"];
            } | null;
        };
        /**
         * DeleteRequest
         * @description The arguments of `delete`.
         */
        DeleteRequest: {
            /** @description The note. */
            path: string;
            /** @description Only the statement or table row on this line. A note with nothing else in it goes too. */
            line?: number | null;
            /** @description The version that the note must be at. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Deleted
         * @description A note or a statement that was deleted, and that history still has.
         */
        Deleted: {
            /** @description Where the note is or was. */
            path: string;
            /** @description The note's version before the deletion. `Memory.restore` brings it back. */
            version: string;
            /** @description The line of the statement, or null if the whole note was named. */
            line: number | null;
            /** @description What the caller should know about the call. */
            notices: string[];
        };
        /**
         * DeletedNotes
         * @description The notes that `restore` can bring back.
         */
        DeletedNotes: {
            /** @description The removal of each, with the note's last version. */
            deleted: components["schemas"]["Revision"][];
        };
        /**
         * DeletedRequest
         * @description The arguments of `deleted`.
         */
        DeletedRequest: {
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Diff
         * @description How two versions of a note differ.
         */
        Diff: {
            /** @description A unified diff, which is empty if they have the same lines. */
            diff: string;
        };
        /**
         * DiffRequest
         * @description The arguments of `diff`.
         */
        DiffRequest: {
            /** @description The note. */
            path: string;
            /** @description A version, as `history` lists it. */
            old: string;
            /** @description Another one; by default the present one. */
            new?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * EditRequest
         * @description The arguments of `edit`.
         */
        EditRequest: {
            /** @description The note. */
            path: string;
            /** @description Text that is in the note exactly once. */
            old?: string | null;
            /** @description What to put in its place. */
            new?: string | null;
            /** @description Where the new text came from. */
            source?: string | null;
            /** @description Whether a person stated or checked the new text. Only then do a confirmed note's fields change. The default is false. */
            confirmed?: boolean;
            /** @description The version that the note must be at. */
            expect?: string | null;
            /** @description In place of `old` and `new`: your own fields, or ones such as `tags` and `title`. null removes one. */
            fields?: {
                [key: string]: components["schemas"]["JsonValue"];
            } | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * ErrorDetail
         * @description Why a request was refused.
         */
        ErrorDetail: {
            /** @description A stable name for the kind of refusal. Later versions may add more. */
            code: string;
            /** @description The cause and the next step, for people. It may be reworded. */
            message: string;
        };
        /**
         * ErrorReply
         * @description The body of every refusal.
         */
        ErrorReply: {
            /** @description Its code and message. */
            error: components["schemas"]["ErrorDetail"];
        };
        /**
         * ExportRequest
         * @description The arguments of `export`.
         */
        ExportRequest: {
            /**
             * @description "zip" has the notes as plain files, and "jsonl" is JSON Lines. The default is "zip".
             * @enum {string}
             */
            format?: "zip" | "jsonl";
            /** @description A shared notebook to export, in place of the caller's own. */
            notebook?: string | null;
        };
        /**
         * ForgetRequest
         * @description The arguments of `forget`.
         */
        ForgetRequest: {
            /** @description A note, which may have been deleted or merged. */
            path?: string | null;
            /** @description With `path`, only the statement on this line. */
            line?: number | null;
            /** @description Every value that this key has had. In a memory that is bound to a project, only that project's. */
            key?: string | null;
            /** @description All that came from this source. "chat/42" covers "chat/42#3". Its edits of other text are taken back. Where it gave a key's value, the key has none afterwards; `restore` brings back the one before. */
            source?: string | null;
            /** @description The whole notebook. A memory that is bound to a project refuses this. The default is false. */
            everything?: boolean;
            /** @description Without `path`, a shared notebook in place of the caller's own. */
            notebook?: string | null;
            /** @description With `path`, the version that the note must be at. */
            expect?: string | null;
            /** @description Only report what would go, and quote it. The default is false. */
            dry_run?: boolean;
            /** @description With `key`, only its values for this scope. */
            applies_to?: string | null;
            /** @description The `id` of a proposed correction, which may have been rejected. Its note stays. */
            item?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Forgotten
         * @description What a forget removed or, after a dry run, what it would remove.
         */
        Forgotten: {
            /** @description Whether everything was left as it was. */
            dry_run: boolean;
            /** @description The notes that went whole. */
            removed: string[];
            /** @description The notes that lost statements, or a mention of a forgotten note, by the paths that they had. */
            changed: string[];
            /** @description The new path for each old one whose name was made from forgotten text. */
            renamed: {
                [key: string]: string;
            };
            /** @description How many statements the removed and changed notes lost. */
            statements: number;
            /** @description How many versions were dropped from history, or rewritten there. */
            versions: number;
            /** @description How many items in review were dropped or cleaned. */
            review_items: number;
            /** @description Where the text may still be, such as in backups or git history, and what to do about it. */
            out_of_reach: string[];
            /** @description After a dry run, each statement that would go, with its earlier wordings. A real forget quotes nothing. */
            quotes: components["schemas"]["Quote"][];
            /** @description The "path:line" of each statement that is like a forgotten one, and stays since it is another. */
            resembling: string[];
        };
        /**
         * GetRequest
         * @description The arguments of `get`.
         */
        GetRequest: {
            /** @description The key that it was remembered with. Case does not count. */
            key: string;
            /** @description Give the value that it had at this time instead. */
            as_of?: string | null;
            /** @description Give its value for this scope, or else the one that holds everywhere. By default the one that holds everywhere comes first, and notices name the others. */
            applies_to?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * History
         * @description The versions of a note.
         */
        History: {
            /** @description Who changed it, when and why, newest first. */
            versions: components["schemas"]["Revision"][];
            /** @description It is empty. `diff` compares two versions. */
            diffs: {
                [key: string]: string;
            };
        };
        /**
         * HistoryRequest
         * @description The arguments of `history`.
         */
        HistoryRequest: {
            /** @description The note, which may have been deleted. */
            path: string;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Hit
         * @description One passage that a search found, as its file has it at this moment.
         */
        Hit: {
            /** @description The note that it is in. */
            path: string;
            /** @description Its first line, counting from 1 and including the header. */
            line: number;
            /** @description Its last line. */
            end_line: number;
            /** @description The passage, without a list marker or stamps. */
            text: string;
            /** @description Higher is better. It compares the hits of one search; `SearchResult.match` says how sure they are. */
            score: number;
            /** @description Whose memory it is. */
            owner: string;
            /** @description Where this statement came from. */
            source: string;
            /** @description Whether a person stated or checked this statement. */
            confirmed: boolean;
            /**
             * Format: date-time
             * @description When this statement was made, in the caller's time zone. A date with no time of day is midnight UTC.
             */
            updated: string;
            /** @description The note's key. */
            key: string | null;
            /** @description The note's version. */
            version: string;
            /** @description The note's title. */
            title: string;
            /** @description The headings that it stands under, outermost first. */
            headings: string[];
            /** @description The note's kind. */
            kind: string | null;
            /** @description The note's tags, less those that only other stamped statements have. */
            tags: string[];
            /** @description Where it holds, if not everywhere. */
            applies_to: string | null;
            /** @description How to check it live. */
            verify: string | null;
            /** @description Whether the note's body is encrypted, so that only its header was searched. */
            sealed: boolean;
            /** @description The unconfirmed values for the note's key that wait in review. */
            pending: components["schemas"]["Pending"][];
            /** @description With `explain=true`, each signal's part of the score. */
            signals: {
                [key: string]: number;
            };
            /** @description "replaced" if a writer said that it no longer holds. "likely" if that is the product's own guess, or waits in review. Else null. */
            outdated: ("likely" | "replaced") | null;
            /** @description For an outdated statement, the path of the note with its successor, if that is still there. */
            replaced_by: string | null;
            /** @description The project that it holds in, or null for every project. */
            project: string | null;
            /** @description The note's own header fields, with JSON's types. */
            fields: {
                [key: string]: unknown;
            };
            /** @description The other sources that have stated it too. */
            also_from: string[];
            /** @description In a stored chat, whose turn it is from: "User" or "Assistant". */
            speaker: string | null;
        };
        /**
         * ImportRequest
         * @description The arguments of `import`.
         */
        ImportRequest: {
            /** @description What the file was called, such as "MEMORY.md", with no folder. Its ending helps to tell the format, and it goes into the notes' source. Nothing of this name is opened on the server. */
            name: string;
            /** @description What the file holds. */
            content: string;
            /**
             * @description "base64" if `content` is the file's bytes in Base64, as a zip needs. The default is "text".
             * @enum {string}
             */
            encoding?: "text" | "base64";
            /** @description A shared notebook to add to, in place of the caller's own. */
            notebook?: string | null;
            /** @description Whose memories to take, where the file has several people's. */
            user?: string | null;
            /** @description Whether 01/02/2026 in a CSV file is the 1st of February. By default its other dates decide. */
            day_first?: boolean | null;
            /** @description Only report what would be added. The default is false. */
            dry_run?: boolean;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Imported
         * @description What `import_file` or `ingest` took in, and what it did not.
         */
        Imported: {
            /** @description Whether nothing was written, so that the other fields say what would have happened. */
            dry_run: boolean;
            /** @description The paths of the new notes, and of the episodes that grew. */
            added: string[];
            /** @description How many notes were there already, or were taken in before and since changed, merged or deleted. */
            known: number;
            /** @description How many notes were left out because they, or their source, were forgotten. */
            forgotten: number;
            /** @description Each row, line or message that could not be taken as it is, with its place and the reason. */
            problems: string[];
            /** @description What else the caller should know, such as that the LLM failed. */
            notices: string[];
            /** @description What `undo` takes to reverse this. It is null where nothing was written, and after importing an export. */
            run: string | null;
            /** @description After `ingest` has extended the chat of a `source`: the number of the turn that comes next. */
            next_start: number | null;
        };
        /**
         * IngestRequest
         * @description The arguments of `ingest`.
         */
        IngestRequest: {
            /** @description The messages, oldest first. One that cannot be read is named in `problems`, and the others go in. */
            messages: components["schemas"]["Message"][];
            /** @description The chat to extend, such as "chat/7". Without one, a source is made from the text. */
            source?: string | null;
            /** @description A shared notebook to add to, in place of the caller's own. */
            notebook?: string | null;
            /** @description Only report what would be added. The default is false. */
            dry_run?: boolean;
            /** @description Header fields of your own, for the notes that take the new turns. */
            fields?: {
                [key: string]: components["schemas"]["JsonValue"];
            } | null;
            /** @description With `source`, the number of the first message sent. Only the user's and the assistant's messages that have words count, from 1. */
            start?: number | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        JsonValue: any;
        /**
         * Links
         * @description How a note is tied to the others that the caller may see.
         */
        Links: {
            /** @description The note's path. */
            path: string;
            /** @description The notes that it links to. */
            links: string[];
            /** @description The notes that link to it. */
            backlinks: string[];
            /** @description Up to three notes that resemble it. */
            similar: string[];
            /** @description Its links that lead to no note. */
            missing: string[];
            /** @description What happened to an index on the way. */
            notices: string[];
        };
        /**
         * LinksRequest
         * @description The arguments of `links`.
         */
        LinksRequest: {
            /** @description The note. */
            path: string;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * ListRequest
         * @description The arguments of `list`.
         */
        ListRequest: {
            /** @description Only notes in this folder. */
            under?: string;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
            /** @description The most notes to give. Only those are read. */
            limit?: number | null;
            /** @description Start after this path, which need not exist any more. */
            after?: string | null;
            /** @description Only notes of this kind, or of any of these kinds. */
            kind?: string | string[] | null;
            /** @description Only notes that have all of these tags. */
            tags?: string | string[] | null;
            /** @description Only statements from this time on. */
            since?: string | null;
            /** @description Only statements up to this time. A date includes the whole day. */
            until?: string | null;
            /** @description Only confirmed statements for true, and only unconfirmed ones for false. */
            confirmed?: boolean | null;
            /** @description Only statements from this source, or from any of these. "chat/42" covers "chat/42#3". */
            source?: string | string[] | null;
            /** @description Only notes whose own fields pass, as in `{"chat": "c1", "score": {"gte": 0.5}}`. The tests are "eq", "ne", "in", "gt", "gte", "lt", "lte" and "present". A list passes if any of its items does. */
            where?: {
                [key: string]: components["schemas"]["JsonValue"];
            } | null;
        };
        /**
         * Message
         * @description One message of a chat, as the SDKs of OpenAI, Anthropic, Vercel or LangChain have it. It may have more fields.
         */
        Message: {
            /** @description Only what "user" and "assistant" say is kept. */
            role?: string | null;
            /** @description Its text, or a list of parts of which those with text are kept. */
            content?: components["schemas"]["JsonValue"];
            /** @description Tells a retry from words that were said again. */
            id?: string | number | null;
            /** @description When it was said, if not now. */
            timestamp?: string | number | null;
        } & {
            [key: string]: components["schemas"]["JsonValue"];
        };
        /**
         * MoveRequest
         * @description The arguments of `move`.
         */
        MoveRequest: {
            /** @description The note. */
            path: string;
            /** @description Its new path, which may be in another notebook that the caller may write to. */
            to: string;
            /** @description The version that the note must be at. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * NoValue
         * @description The answer for a key that has no value.
         */
        NoValue: {
            /** @description The key that was asked for. */
            key: string;
            /** @description It is null, which tells this from a note. */
            path: null;
        };
        /**
         * Note
         * @description One version of one note.
         */
        Note: {
            /** @description Where it is, relative to the folder that was opened. */
            path: string;
            /** @description A hash of its bytes. Pass it as `expect` to change the note only if nobody else has. */
            version: string;
            /** @description The whole file, with Unix line ends and with secrets masked. */
            text: string;
            /** @description The text below the header. For a sealed note it is the plain text, or empty without the key. */
            body: string;
            /** @description The line that the body starts on, counting from 1. */
            body_line: number;
            /** @description Whose memory it is. */
            owner: string;
            /** @description Where it came from, or "unknown". */
            source: string;
            /** @description Whether a person stated or checked it. */
            confirmed: boolean;
            /**
             * Format: date-time
             * @description When its content last changed: by its header, else by its name, else by its file's time.
             */
            updated: string;
            /** @description Its `title` field, else its first heading, else its file name. */
            title: string;
            /** @description Who wrote it, where that is not the owner. */
            author: string | null;
            /** @description The name of the fact whose current value it holds. */
            key: string | null;
            /** @description Such as "fact", "preference" or "decision". */
            kind: string | null;
            /** @description Its tags, from the header and from the text, without "#". */
            tags: string[];
            /** @description Where it holds, if not everywhere. */
            applies_to: string | null;
            /** @description From 1 to 5. */
            importance: number;
            /** @description Whether it leads every context. */
            pinned: boolean;
            /** @description When it leaves search, by its own field or by the `retention_days` setting. */
            expires: string | null;
            /** @description How to check the fact live. */
            verify: string | null;
            /** @description For a topic, the "path@version" of each note that went into it. */
            merged_from: string[];
            /** @description Whether its body is encrypted on disk. */
            sealed: boolean;
            /** @description The unconfirmed values for its key that wait in review. */
            pending: components["schemas"]["Pending"][];
            /** @description What the caller should know about the note, or about the call that returned it. */
            notices: string[];
            /** @description After a write: "created", "updated", "unchanged", or "pending" when the text went to review. */
            outcome: ("created" | "updated" | "unchanged" | "pending") | null;
            /** @description After `Memory.remember`: up to three earlier statements that it may replace, the likeliest first. */
            similar: components["schemas"]["Similar"][];
            /** @description "replaced" if all that it says was replaced, and else null. */
            outdated: ("likely" | "replaced") | null;
            /** @description The path of the note that replaced it, if that is still there. */
            replaced_by: string | null;
            /** @description The project that it holds in, or null for every project. */
            project: string | null;
            /** @description The header's fields that are not the product's, with JSON's types. */
            fields: {
                [key: string]: unknown;
            };
        };
        /**
         * NoteList
         * @description One page of notes.
         */
        NoteList: {
            /** @description The notes, by notebook and then by path. */
            notes: components["schemas"]["Note"][];
            /** @description Which files were left out and why, and what is wrong in those that are listed. */
            notices: string[];
            /** @description What to pass as `after` for the next page, or null on the last. */
            next_after: string | null;
        };
        /**
         * NotebookStatus
         * @description How one notebook is doing. Notes and passages that are withheld from the caller are not counted.
         */
        NotebookStatus: {
            /** @description The name of its folder on the drive, or "" where there is no drive. */
            name: string;
            /** @description Whose notebook it is. */
            owner: string;
            /** @description Whether the caller is allowed to write to it. */
            writable: boolean;
            /** @description How many notes it holds. */
            notes: number;
            /** @description How many passages of those notes are indexed. */
            passages: number;
            /** @description How many of those passages are confirmed. */
            confirmed: number;
            /** @description How many items wait in review. */
            review: number;
            /** @description The paths of the notes that hold a secret. */
            secrets: string[];
            /** @description How many files the index was behind by, before `status` caught up. */
            lag: number;
            /** @description Whether it has a copy of its index on the drive, for a new sandbox to start from. */
            has_pack: boolean;
            /** @description When it last had a nightly pass, or null if it never had one. */
            last_run: string | null;
            /** @description How many of its passages still lack a contextual vector; null where those are turned off. */
            without_vectors: number | null;
            /** @description Where it is if it is an added folder, whose `name` starts with "@", and else null. */
            folder: string | null;
        };
        /**
         * Origin
         * @description A note that a statement was in before.
         */
        Origin: {
            /** @description That note's path. */
            path: string;
            /** @description Its last version, which `Memory.read` takes. */
            version: string;
            /** @description The statement's source there. */
            source: string;
            /**
             * Format: date-time
             * @description The statement's date there.
             */
            updated: string;
            /** @description How the statement left it: "merge" or "move". */
            via: string;
            /** @description For a merge, the id of the pass. */
            run: string | null;
            /** @description The notes that it was in before that one. */
            origins: components["schemas"]["Origin"][];
        };
        /**
         * Pending
         * @description An unconfirmed value that waits in review beside a confirmed one.
         */
        Pending: {
            /** @description What `Memory.accept` and `Memory.reject` take. */
            id: string;
            /** @description The proposed value. */
            text: string;
            /** @description Where it came from. */
            source: string;
            /**
             * Format: date-time
             * @description When it was proposed.
             */
            updated: string;
        };
        /**
         * PinRequest
         * @description The arguments of `pin`.
         */
        PinRequest: {
            /** @description The note. */
            path: string;
            /** @description false takes the pin off. The default is true. */
            pinned?: boolean;
            /** @description The version that the note must be at. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Projects
         * @description The projects that have notes.
         */
        Projects: {
            /** @description How many notes each has, by its name in lower case. */
            projects: {
                [key: string]: number;
            };
            /** @description The one that the call was bound to. */
            project: string | null;
        };
        /**
         * ProjectsRequest
         * @description The arguments of `projects`.
         */
        ProjectsRequest: {
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Provenance
         * @description One statement, and where it came from.
         */
        Provenance: {
            /** @description The note that it is in now. */
            path: string;
            /** @description Its first line there. */
            line: number;
            /** @description The statement. */
            text: string;
            /** @description Its source. */
            source: string;
            /** @description Whether a person stated or checked it. */
            confirmed: boolean;
            /**
             * Format: date-time
             * @description When it was made.
             */
            updated: string;
            /** @description The first version of this note that held it. */
            version: string;
            /** @description The notes that it was in before; none where it was written here. */
            origins: components["schemas"]["Origin"][];
            /** @description What it took the place of, and what those did in their turn, the latest first. A key's former values are among them. */
            replaces: components["schemas"]["ChainLink"][];
            /** @description Its successor, then that one's, and so on. The last is what holds now, unless it has an `until`. */
            replaced_by: components["schemas"]["ChainLink"][];
            /** @description When it was replaced, or null while it holds. It is set also where the successor is gone. */
            until: string | null;
        };
        /**
         * Quote
         * @description A statement that a forget would take.
         */
        Quote: {
            /** @description The note that has it, or had it. */
            path: string;
            /** @description Its line there, or null if only history has it. */
            line: number | null;
            /** @description What it says. */
            text: string;
            /** @description What takes its place where only an edit is taken back, and else null. */
            left: string | null;
        };
        /**
         * ReadRequest
         * @description The arguments of `read`.
         */
        ReadRequest: {
            /** @description The note. The path of one that was merged leads to its topic, with a notice. */
            path: string;
            /** @description Read it as it was at this time. */
            as_of?: string | null;
            /** @description Read this version, as `history` lists it. */
            version?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * RejectRequest
         * @description The arguments of `reject`.
         */
        RejectRequest: {
            /** @description The `id` of a `ReviewItem` or a `Pending`. */
            item: string;
            /** @description On what ground it is rejected. That goes into history. */
            source?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Rejected
         * @description An item that has left review.
         */
        Rejected: {
            /** @description The item's id. */
            id: string;
            /** @description It is true. */
            rejected: boolean;
        };
        /**
         * RelevantToRequest
         * @description The arguments of `relevant_to`.
         */
        RelevantToRequest: {
            /** @description What the person typed, of any kind: a task, a question, a pasted error or just "yes". */
            prompt: string;
            /** @description The source of the chat that it is from. The turns of that chat are left out. */
            conversation?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * RememberRequest
         * @description The arguments of `remember`.
         */
        RememberRequest: {
            /** @description The fact, in words that make sense without the conversation. */
            text: string;
            /** @description Where it came from. */
            source?: string | null;
            /** @description Whether a person stated or checked it. The default is false. */
            confirmed?: boolean;
            /** @description A name for a fact that has one current value, such as "home-city". */
            key?: string | null;
            /** @description "fact", "preference", "decision", "lesson", "episode", "procedure", or a word of your own. */
            kind?: string | null;
            /** @description The note's title. */
            title?: string | null;
            /** @description Its tags. */
            tags?: string | string[] | null;
            /** @description Where it holds, if not everywhere. This is always shown with it. */
            applies_to?: string | null;
            /** @description From 1 to 5; 3 by default. */
            importance?: number | null;
            /** @description Put it first in every context. */
            pinned?: boolean | null;
            /** @description From this time on, leave it out of search, `get` and context. */
            expires?: string | null;
            /** @description How to check the fact live. It is shown, and never run. */
            verify?: string | null;
            /** @description false keeps the nightly pass from ever merging it. */
            merge?: boolean | null;
            /** @description Encrypt it to the keys of the `sealing.recipients` setting. It may then hold a secret. */
            sealed?: boolean | null;
            /** @description Who wrote it, where that is not the owner. */
            author?: string | null;
            /** @description When it was said, if not now. It does not replace a key's newer value. */
            updated?: string | null;
            /** @description Header fields of your own, with lower-case names and any JSON values. They are searched too, come back as `fields` on notes and hits, and can be filtered by with `where`. */
            fields?: {
                [key: string]: components["schemas"]["JsonValue"];
            } | null;
            /** @description A shared notebook, or an added folder such as "@team", in place of the caller's own. */
            notebook?: string | null;
            /** @description What no longer holds because of it: a path, "path:line", or a list of them. It works as `supersede` does, in the same commit. */
            replaces?: string | string[] | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * RemoveRequest
         * @description The arguments of `remove`.
         */
        RemoveRequest: {
            /** @description Their name. It must be that of the owner whom the request acts for. */
            owner: string;
            /** @description Only report what would go. The default is false. */
            dry_run?: boolean;
        };
        /**
         * Removed
         * @description What `Drive.remove` took away or, after a dry run, what it would.
         */
        Removed: {
            /** @description Whether everything was left as it was. */
            dry_run: boolean;
            /** @description Whose it was. */
            owner: string;
            /** @description The name of their folder, or null if they had none. */
            folder: string | null;
            /** @description How many Markdown files it held. */
            notes: number;
            /** @description How many other files it held, such as attachments. */
            other_files: number;
            /** @description How many of their tokens on this machine were revoked. */
            tokens: number;
            /** @description Where their name or their text may still be, and what to do about it. */
            out_of_reach: string[];
        };
        /**
         * RenameProjectRequest
         * @description The arguments of `rename_project`.
         */
        RenameProjectRequest: {
            /** @description The name that they have. */
            old: string;
            /** @description The name that they get. If it has notes already, the nightly pass asks about keys that both have. */
            new: string;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Renamed
         * @description What `Memory.rename_project` did.
         */
        Renamed: {
            /** @description The notes that have the new name. */
            changed: string[];
            /** @description What `undo` takes to reverse it. null where nothing changed. */
            run: string | null;
            /** @description Which notes kept the old name, and why. */
            notices: string[];
        };
        /**
         * Report
         * @description The account that a past pass left in one notebook. It names only notes that every reader there may see.
         */
        Report: {
            /** @description The run's id, which `undo` takes. */
            id: string;
            /** @description The name of the notebook's folder on the drive, or "" where there is no drive. */
            notebook: string;
            /**
             * Format: date-time
             * @description When the run began, to the second.
             */
            at: string;
            /** @description How many changes it lists. */
            changes: number;
            /** @description The report, as Markdown. */
            text: string;
        };
        /**
         * RestoreRequest
         * @description The arguments of `restore`.
         */
        RestoreRequest: {
            /** @description The note. */
            path: string;
            /** @description As `history` or `delete` gives it. For a deleted note it is the last one by default. */
            version?: string | null;
            /** @description The version that the note must be at now. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Review
         * @description What waits for a person.
         */
        Review: {
            /** @description The items, by notebook and then oldest first. */
            items: components["schemas"]["ReviewItem"][];
        };
        /**
         * ReviewItem
         * @description A correction, a conflict or a fact that may have changed, which waits for a person.
         */
        ReviewItem: {
            /** @description What `Memory.accept` and `Memory.reject` take. */
            id: string;
            /** @description "correction" for an unconfirmed value that contradicts a confirmed one. For a conflict it is "key" (two notes have one key), "markers" (git's conflict markers), "copy" (a sync tool's conflict copy), or what two statements differ in: "number", "name" or "negation". Where the second side may replace the first it is "replacement" if a writer said so, and "change" if the nightly pass takes it to. "orphan" is a replaced statement whose successor is gone. */
            kind: string;
            /** @description The path of the first side. */
            path: string;
            /** @description For a correction, the key that it is about. */
            key: string | null;
            /** @description The text of the last side. For a correction that is the proposed value. */
            text: string;
            /** @description The two values, which `Memory.accept` counts from 1. A correction has the present value first, or only the proposed one if no note holds its key any more. An orphan has one side. */
            sides: components["schemas"]["Side"][];
            /**
             * Format: date-time
             * @description When it came into review. For an orphan, when it was replaced.
             */
            raised: string;
        };
        /**
         * ReviewRequest
         * @description The arguments of `review`.
         */
        ReviewRequest: {
            /** @description List instead the rejected corrections that history still has. `forget` takes their ids. The default is false. */
            rejected?: boolean;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Revision
         * @description One step in a note's history.
         */
        Revision: {
            /** @description The note's path at the time. */
            path: string;
            /** @description The version that the step left, or null where it removed the note. */
            version: string | null;
            /**
             * Format: date-time
             * @description When it was recorded.
             */
            at: string;
            /** @description The owner who did it. null stands for an operator, the nightly pass or an edit by hand. */
            who: string | null;
            /** @description What was done, such as "remember", "edit" or "merge". An edit by hand is "seen". */
            verb: string;
            /** @description The source that was given for it, if any. */
            why: string;
            /** @description The step's id, which `Memory.undo` takes. */
            commit: string;
            /** @description The id of the pass or import that it was a part of. */
            run: string | null;
        };
        /**
         * Run
         * @description What `consolidate` did, in one notebook or in all of a drive.
         */
        Run: {
            /** @description What `undo` takes. Ids sort by time. */
            id: string;
            /** @description Whether the changes were only worked out, and not written. */
            dry_run: boolean;
            /** @description What was done, in order. */
            changes: components["schemas"]["RunChange"][];
            /** @description A sentence for each step that was left out, wholly or in part, because a note changed meanwhile. */
            skipped: string[];
            /** @description A "path: hint" for each stale note that has a `verify` hint. */
            to_verify: string[];
            /** @description For a dry run, the changes to notes as a unified diff. */
            diff: string;
            /** @description What the caller should know, such as that the LLM failed. */
            notices: string[];
            /** @description After `Drive.consolidate`: the name of each notebook whose pass failed, and why. */
            failed: {
                [key: string]: string;
            };
        };
        /**
         * RunChange
         * @description One thing that a pass did, or in a dry run would do.
         */
        RunChange: {
            /** @description One of these. "merge": notes went into a topic. "expire": an expired note was deleted. "summary": a topic got the summary that it lacked, or lost one that quoted what is gone or replaced. "arrange": a topic's replaced statements were set apart, or those that hold again were moved back. "conflict": a conflict was sent to review. "settle": an item left review, since its conflict is over. "digest": the digest in `MEMORY.md` was written. */
            kind: string;
            /** @description The note that was written or deleted. For "conflict" and "settle" it is the item's id in review. */
            path: string;
            /** @description The notes that were merged into it, or that are in conflict. */
            sources: string[];
        };
        /**
         * Runs
         * @description The past passes.
         */
        Runs: {
            /** @description Their reports, newest first. */
            runs: components["schemas"]["Report"][];
        };
        /**
         * RunsRequest
         * @description The arguments of `runs`.
         */
        RunsRequest: {
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * SealRequest
         * @description The arguments of `seal`.
         */
        SealRequest: {
            /** @description The note. */
            path: string;
            /** @description The version that the note must be at. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * SearchRequest
         * @description The arguments of `search`.
         */
        SearchRequest: {
            /** @description Plain words, which are never read as query syntax. Dates and identifiers in it count. Of one over 1,000 characters, the most telling part is searched for. */
            question: string;
            /** @description The most hits to return, from 0 to 1,000. The default is 5. */
            limit?: number;
            /** @description Only notes of this kind, or of any of these kinds. */
            kind?: string | string[] | null;
            /** @description Only notes that have all of these tags. */
            tags?: string | string[] | null;
            /** @description Only statements from this time on. */
            since?: string | null;
            /** @description Only statements up to this time. A date includes the whole day. */
            until?: string | null;
            /** @description Only confirmed statements for true, and only unconfirmed ones for false. */
            confirmed?: boolean | null;
            /** @description Only notes in this folder. */
            under?: string;
            /** @description Answer with what held at this time, by the statements' dates. A date includes the whole day. */
            as_of?: string | null;
            /** @description Give replaced statements too, each after what holds in its place. The default is false. */
            outdated?: boolean;
            /** @description Have larger models read the best hits. The order and `match` get better, in some tenths of a second. The default is false. */
            deep?: boolean;
            /** @description Leave out the hits that are far behind the best, or unrelated. Use it for what a model will read. The default is false. */
            trim?: boolean;
            /** @description Fill each hit's `signals` with the parts of its score. The default is false. */
            explain?: boolean;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
            /** @description Only statements from this source, or from any of these. "chat/42" covers "chat/42#3". */
            source?: string | string[] | null;
            /** @description Only notes whose own fields pass, as in `{"chat": "c1", "score": {"gte": 0.5}}`. The tests are "eq", "ne", "in", "gt", "gte", "lt", "lte" and "present". A list passes if any of its items does. */
            where?: {
                [key: string]: components["schemas"]["JsonValue"];
            } | null;
        };
        /**
         * SearchResult
         * @description The answer to a search.
         */
        SearchResult: {
            /** @description The passages, best first. */
            hits: components["schemas"]["Hit"][];
            /**
             * @description "strong", "weak" or "none". With "none", any hits are only the closest, and seldom answers.
             * @enum {string}
             */
            match: "strong" | "weak" | "none";
            /** @description From 0 to 1. `match` is this number put into words. */
            confidence: number;
            /** @description What was skipped, mended or done with a lesser model, and what to do about it. */
            notices: string[];
        };
        /**
         * Side
         * @description One of the values that an item in review sets against each other.
         */
        Side: {
            /** @description The file that has it. */
            path: string;
            /** @description Where the statement starts, or null where the whole note is meant. */
            line: number | null;
            /** @description What it says. */
            text: string;
            /** @description Where it came from. */
            source: string;
            /** @description Whether a person stated or checked it. */
            confirmed: boolean;
            /**
             * Format: date-time
             * @description When it was stated.
             */
            updated: string;
            /** @description The version of that file. */
            version: string;
        };
        /**
         * Similar
         * @description An earlier statement that one which was just remembered may replace. `Memory.supersede` says that it does.
         */
        Similar: {
            /** @description The note that it is in. */
            path: string;
            /** @description That note's key, if it has one. */
            key: string | null;
            /** @description What it says. */
            text: string;
            /** @description Its first line, for "path:line". */
            line: number;
            /** @description The note's version, if it has other statements that could come to stand on that line. Pass it as `expect`. */
            version: string | null;
        };
        /**
         * Statements
         * @description Where the statements of a note came from.
         */
        Statements: {
            /** @description Each with its source, its origins, and what it replaced. */
            statements: components["schemas"]["Provenance"][];
        };
        /**
         * Status
         * @description How the caller's notebooks are doing, as `status` found them.
         */
        Status: {
            /** @description It is empty, since it is on the server. */
            path: string;
            /** @description "drive", "notebook" for a single one, or "folder" for notes that `init` has not made a notebook. */
            kind: string;
            /** @description The name of the embedding model, or null if searches go by keywords alone. */
            model: string | null;
            /** @description "events" or "polling" while a watcher of the folder runs on this machine, and else null. */
            watcher: string | null;
            /** @description How many notes the notebooks hold in all. */
            notes: number;
            /** @description How many files their indexes were behind by in all, before `status` caught up. */
            lag: number;
            /** @description When any of the opened folder's last had a nightly pass, or null if none ever had one. */
            last_run: string | null;
            /** @description The details for each notebook. */
            notebooks: components["schemas"]["NotebookStatus"][];
            /** @description What the caller should know about the settings, the model, the notes, the mount and their hooks. An operator also gets the problems of the watcher. */
            notices: string[];
        };
        /**
         * StatusRequest
         * @description The arguments of `status`.
         */
        StatusRequest: {
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * SupersedeRequest
         * @description The arguments of `supersede`.
         */
        SupersedeRequest: {
            /** @description A path for a whole note, "path:line" for one statement, or a list of them. The path of a note that was merged stands for the statements that it brought into its topic. */
            old: string | string[];
            /** @description The successor, as a path or "path:line", in the same notebook. */
            by: string;
            /** @description On what ground it is replaced. That goes into history. */
            source?: string | null;
            /** @description The version that the note of `old` must be at. */
            expect?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * UndoRequest
         * @description The arguments of `undo`.
         */
        UndoRequest: {
            /** @description The id of a run, or a `Revision.commit`. By default the last pass that changed something. */
            run?: string | null;
            /** @description Reverse it only in this notebook. By default it is reversed in all that the caller may write to. */
            notebook?: string | null;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * Undone
         * @description What reversing a run or a commit did.
         */
        Undone: {
            /** @description The run or commit that was reversed. */
            id: string;
            /** @description The notes that are back at their version from before it. */
            restored: string[];
            /** @description The notes that it had created, and that are gone again. */
            removed: string[];
            /** @description What was left as it is. Each names a path and says why. */
            skipped: string[];
            /** @description What the caller should know about the call. */
            notices: string[];
        };
        /**
         * WhyRequest
         * @description The arguments of `why`.
         */
        WhyRequest: {
            /** @description The note. For one that was merged, it gives the statements that it brought into its topic. */
            path: string;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
        /**
         * WriteRequest
         * @description The arguments of `write`.
         */
        WriteRequest: {
            /** @description Where the note goes. It ends in ".md". */
            path: string;
            /** @description The whole file, with or without a header. */
            text: string;
            /** @description Where the new text came from. */
            source?: string | null;
            /** @description Whether a person stated or checked it. By default a new note's own header decides, and new text in an existing note is unconfirmed. */
            confirmed?: boolean | null;
            /** @description The version to replace. It is required where the note exists. */
            expect?: string | null;
            /** @description The text is only the body, and the header stays. The default is false. */
            body_only?: boolean;
            /** @description Work in this project, or with null in none, which reads them all. If absent, the server's `--project` holds. */
            project?: string | null;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
