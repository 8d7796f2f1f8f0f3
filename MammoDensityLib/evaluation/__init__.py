"""How well estimates agree with readers. The statistics are pure functions that give NaN for what is undefined."""
