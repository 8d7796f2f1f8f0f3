"""The reading list: a cohort's exams on screen one by one, for a person to judge."""
