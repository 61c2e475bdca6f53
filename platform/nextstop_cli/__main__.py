"""`python -m nextstop_cli` is `nextstop`."""

from nextstop_cli.main import main

main()
