"""Long runs and their files, one row a woman, and change between exams."""
