"""The stages behind `dvc repro`, and the `rnad` command."""
