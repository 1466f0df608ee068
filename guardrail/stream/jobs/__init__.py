"""The jobs role: the faust agent on the jobs topic, and the client that submits to it."""
