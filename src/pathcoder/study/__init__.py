"""A study: its job file, plan and run folder, and the steps that fill the folder."""
