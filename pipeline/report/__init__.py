"""The report: figures for each game, and the pages that hold the whole study."""
