"""``python -m pcqa_dist`` is the ``pcqa`` command."""

from pcqa_dist.cli import main

if __name__ == "__main__":
    main()
