"""From the store's records to tables of results."""
