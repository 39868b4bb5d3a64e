"""The languages of which little is known: C and C++, C#, PHP, Elixir, Swift, the shell and more."""
