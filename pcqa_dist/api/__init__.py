"""The public verbs. Each joins the layers below it, and the command line calls only these."""
