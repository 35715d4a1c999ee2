"""Files from the Hugging Face hub."""

from typing import Any

from notebook_memory.results import Progress

_PROBE_SECONDS = 10
_KILOBYTE = 1000


def fetch(
    name: str,
    files: tuple[str, ...],
    revision: str | None = None,
    *,
    offline: bool = False,
    progress: Progress | None = None,
) -> list[str]:
    """Download a model's files, and return their local paths. `progress` counts kilobytes.

    With no network only the hub's own cache is tried, as a download would retry for 23 s.
    """
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import LocalEntryNotFoundError

    cause = "the Hugging Face hub cannot be reached"
    if not offline:
        try:
            get_hf_file_metadata(hf_hub_url(name, files[0], revision=revision), timeout=_PROBE_SECONDS)
        except Exception as error:  # the hub's HTTP library differs by version
            response = getattr(error, "response", None)
            offline = response is None
            if response is not None:
                cause = f"the Hugging Face hub answers with status {response.status_code}"
    bar = _bar_for(f"downloading {name}", progress) if progress else None
    try:
        return [
            hf_hub_download(name, file, revision=revision, local_files_only=offline, tqdm_class=bar) for file in files
        ]
    except LocalEntryNotFoundError as error:  # its own message names options that users of this program do not have
        raise OSError(cause) from error


def _bar_for(doing: str, progress: Progress) -> Any:
    """A class that the hub takes in place of its own progress bar. It draws nothing, and tells `progress`."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total:
                progress(doing, int(self.n // _KILOBYTE), int(self.total // _KILOBYTE))

    return Bar
