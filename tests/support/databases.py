"""Synthetic stand-ins for the known databases: their real names, in their usual folders."""

from pathlib import Path

_FOLDERS = {
    "BASICS": ("SRC", "PPC"),
    "WPC": ("original_PCs", "distorted_PCs"),
    "SJTU-PCQA": ("reference", "distortion/{content}"),
    "M-PCCD": ("references", "stimuli"),
}


def touch(root, *names):
    for name in names:
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).touch()


def lay_out(root, database, stimuli=None):
    """Make an empty file for each cloud. Returns the labels of the stimuli, with their paths."""
    references, distorted = _FOLDERS[database.name]
    rows = [
        {
            "reference": Path(root, references, f"{labels['content']}.ply"),
            "distorted": Path(root, distorted.format(**labels), f"{labels['stimulus']}.ply"),
            **labels,
        }
        for labels in stimuli or database.stimuli.values()
    ]
    touch(root, *{row[column] for row in rows for column in ("reference", "distorted")})
    return rows
