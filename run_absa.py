"""The command line from a checkout. Installed, the same thing is `tcl-absa`."""

from tcl_absa.cli import main

if __name__ == "__main__":
    main()
