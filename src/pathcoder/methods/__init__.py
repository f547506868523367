"""The methods that a study compares. A method is data, and there is one trainer."""
