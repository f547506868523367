"""`python -m pathcoder`."""

from pathcoder.cli.main import main

main()
