"""From a run's results to its tables, figures and page."""
