"""The second paper: from whom should each task borrow data? docs/borrowing.md defines the terms."""
