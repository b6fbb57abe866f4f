"""The exceptions that this package raises on purpose."""


class PcqaError(Exception):
    """The root of our exceptions. The message is one line, fit to show to a user."""


class InputError(PcqaError, ValueError):
    """A file, table or option is unusable. The message names it, the cause and the remedy."""


class StorageError(PcqaError):
    """A store or scratch folder cannot be written. This stops a run, since no pair is to blame."""


class DamageError(PcqaError):
    """Something that we stored fails its checksum."""


class ClusterError(PcqaError):
    """A Dask cluster cannot be reached, or its workers cannot do the job."""
