"""`python -m nc_baselines` is the `nc-envs` command."""

from nc_baselines.cli import main

if __name__ == "__main__":
    main()
