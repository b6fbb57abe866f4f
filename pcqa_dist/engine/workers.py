"""A cluster's workers: waiting for some, and checking each before its work is trusted."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Client

from pcqa_dist.errors import ClusterError
from pcqa_dist.io.paths import exists
from pcqa_dist.version import __version__

_log = logging.getLogger(__name__)

_PATIENCE_SETTING = "distributed.scheduler.no-workers-timeout"
_DEFAULT_PATIENCE = "1h"  # a batch queue can take a while


class Roster:
    """Knows which workers have been checked, and since when there have been none."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._paths: list[str] = []
        self._checked: set[str] = set()
        self._deserted_since: float | None = None

    def require_access(self, paths: Sequence[str]) -> None:
        """Every worker must see these, also one that joins later."""
        self._paths += paths
        self._check_access(paths, self._checked.copy())
        self.review()

    def review(self) -> None:
        """Check the workers that are new. Raises if there have been none for too long."""
        present = set(self._client.nthreads())
        if not present:
            self._be_patient()
            return
        self._deserted_since = None
        self._checked &= present
        newcomers = self._check_versions(present - self._checked)
        self._checked |= self._check_access(self._paths, newcomers)

    def _be_patient(self) -> None:
        patience = parse_timedelta(dask.config.get(_PATIENCE_SETTING) or _DEFAULT_PATIENCE)
        if self._deserted_since is None:
            self._deserted_since = time.monotonic()
            _log.warning("The cluster has no workers; waiting up to %d s for one.", patience)
        elif time.monotonic() - self._deserted_since > patience:
            raise ClusterError(
                f"The cluster had no workers for {patience:.0f} s; start some, or raise Dask's "
                f"{_PATIENCE_SETTING}."
            )

    def _check_versions(self, addresses: Collection[str]) -> set[str]:
        """Returns the workers that answered."""

        def installed() -> str:  # local, so that it travels to a worker that lacks the package
            try:
                return f"pcqa_dist {__import__('pcqa_dist').__version__}"
            except ImportError:
                return "no pcqa_dist"

        versions = self._ask(addresses, installed)
        for address, version in versions.items():
            if version != f"pcqa_dist {__version__}":
                raise ClusterError(
                    f"The worker {address} has {version}, but this is pcqa_dist {__version__}; "
                    "install the same version on every node."
                )
        return set(versions)

    def _check_access(self, paths: Sequence[str], addresses: Collection[str]) -> set[str]:
        """Returns the workers that answered."""
        answers = self._ask(addresses, _first_unseen, paths)
        for address, unseen in answers.items():
            if unseen:
                raise ClusterError(
                    f"{unseen}: the worker {address} cannot see this; keep inputs, store and "
                    "scratch on a file system or at a URL that all workers share."
                )
        return set(answers)

    def _ask(
        self, addresses: Collection[str], function: Callable[..., Any], *args: Any
    ) -> dict[str, Any]:
        """Each worker's answer, but for those that are dying or cut off, which Dask will drop."""
        if not addresses:
            return {}
        answers = self._client.run(function, *args, workers=list(addresses), on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise ClusterError(
                    f"The worker {address} cannot run our code ({answer!r}); install the same "
                    "Python and packages on every node."
                ) from answer
        return {address: a for address, a in answers.items() if not isinstance(a, OSError)}


def _first_unseen(paths: Sequence[str]) -> str | None:
    return next((path for path in paths if not exists(path)), None)
