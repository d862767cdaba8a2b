"""Family data: who is related to whom, and what each has had."""
