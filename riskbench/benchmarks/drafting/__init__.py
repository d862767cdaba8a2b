"""The guesses behind a drafted suite. Each is written into the draft, where the user can overrule it."""
