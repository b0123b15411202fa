"""Making MIGs for the machines that the planner chooses, and removing them.

    variants    the groups that could be made from one base
    bases       keeps those current
    copies      a copy's JSON
    changes     one insert or deletion, seen through to its end
    maker       makes a group at its first increase
    remover     removes the idle ones, and what a kill has left
    copier      puts the variants into the fleet, and starts what is due

The marks on the MIGs and the templates are the only state.
"""
