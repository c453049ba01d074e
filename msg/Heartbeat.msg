# Between the nodes of a run: who is there, and how far each has come.
string run  # given by the launcher; empty for a node that was started alone
string role  # the executable's name
string node  # the node's name, which may have been remapped
int64 process

uint8 STARTING=0
uint8 READY=1
uint8 ENDED=2
uint8 state

int64 reached  # ns: the stamp of the newest sample that the node has dealt with
string model  # of the neurocontroller: the name or file that it flies, and empty while it changes models
string law  # of the neurocontroller: its model's method, for which the outer loop chooses its gains
float64 law_step  # s: the time in which that law acts
bool ringing  # of the neurocontroller: its law has found itself oscillating, and has backed off
