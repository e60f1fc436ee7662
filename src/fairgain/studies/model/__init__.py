"""`--model`: the attack on a model that the user has already trained."""
