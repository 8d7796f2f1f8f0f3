"""Agreement with readers, as pure functions on arrays that give NaN for what is undefined."""
