"""The Brian2 engine: each phase is written as a Brian2 script, which is then run or exported."""
