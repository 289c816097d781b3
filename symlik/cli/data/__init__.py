"""From a data file as people save it to the columns of numbers that a model needs."""
