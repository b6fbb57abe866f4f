"""How many cores and how much memory a job has, and the sizes that follow from them."""

from dataclasses import dataclass, replace

# What Python, numba, Dask and Zarr take in a process before it holds any points.
PROCESS_BYTES = 300_000_000
SMALLEST_SLOT = 100_000_000  # with less for its points, a task mostly reloads its halo
# Peak bytes per point, measured, with some room: while a cloud is read and ordered, and while a
# block sits in a halo.
INDEXING_BYTES = 130
ROW_BYTES = 40  # of a file's point: float64 coordinates, a colour and a normal
_HALO_BYTES = 60
_HALO_PER_CHUNK = 4
_LARGEST_CHUNK = 2**20
_LARGEST_TILE = 2**21


@dataclass(frozen=True)
class Resources:
    """What the plan may count on.

    Attributes
    ----------
    slots : int
        Tasks that run at once, in all.
    process_memory, slot_memory : int
        Bytes for points, in one process and in one of its running tasks.
    chunk_points : int or None
        The user's choice of chunk size.
    scratch : str or None
        The user's choice of scratch folder.
    """

    slots: int
    process_memory: int
    slot_memory: int
    chunk_points: int | None = None
    scratch: str | None = None

    def without(self, task_bytes: int) -> "Resources":
        """What is left for points when each running task also takes `task_bytes`."""
        left = max(self.slot_memory - task_bytes, min(self.slot_memory, SMALLEST_SLOT))
        process_memory = self.process_memory * left // self.slot_memory
        return replace(self, process_memory=process_memory, slot_memory=left)

    def on_threads(self, threads: int) -> "Resources":
        """The same memory, shared by so many threads of one process."""
        return replace(self, slots=threads, slot_memory=self.process_memory // threads)

    def tile_points(self, row_bytes: int = ROW_BYTES) -> int:
        """How many rows one task may order at once; tiles can come out half as large again."""
        fitting = self.slot_memory / (INDEXING_BYTES + 2 * row_bytes) / 1.5
        return max(1024, min(_LARGEST_TILE, int(fitting)))

    def halo_points(self, clouds: int, field_bytes: int) -> int:
        """How many positions of each of several clouds one task may hold, with one being copied."""
        return self.slot_memory // ((clouds + 1) * (_HALO_BYTES + field_bytes))

    def largest_chunk(self, clouds: int, field_bytes: int) -> int:
        fitting = self.halo_points(clouds, field_bytes) // _HALO_PER_CHUNK
        return max(1024, min(_LARGEST_CHUNK, fitting))


def memory_for_points(process_limit: float) -> int:
    return int(max(process_limit - PROCESS_BYTES, process_limit / 4))


def threads_that_fit(threads: int, memory: int, task_bytes: int = 0) -> int:
    return max(1, min(threads, memory // (SMALLEST_SLOT + task_bytes)))
