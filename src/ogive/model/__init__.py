"""From a request and a table to a model, its likelihood and its posterior."""
