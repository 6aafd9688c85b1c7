"""The public functions: one for each row of the table, and those with signatures of their own."""
