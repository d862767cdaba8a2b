"""An open model with the structure and published parameters of BOADICEA. Sources: NOTICE."""
