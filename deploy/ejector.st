(* An ejector behind tilegate, over Modbus TCP with tracking. An example: it has never been compiled.
   Map Status to holding registers 0 to 30, read in one request, and Command to 100 to 106, written in every cycle. *)
PROGRAM Ejector
VAR_INPUT
    AtCamera, AtEjector : BOOL;            (* the two sensors *)
    Resume : BOOL;                         (* the operator's button *)
    Status : ARRAY[0..30] OF UINT;
END_VAR
VAR_OUTPUT
    Command : ARRAY[0..6] OF UINT;
    Eject, Divert, HoldInfeed : BOOL;
END_VAR
VAR CONSTANT
    TRAVEL : TIME := T#1500MS;             (* from one sensor to the other; use the encoder if the belt can stop *)
    SLACK : TIME := T#100MS;               (* less than half the time between parts *)
    MOST_UNINSPECTED : UINT := 5;          (* in a row *)
END_VAR
VAR
    Arrives, Leaves : R_TRIG;
    Silent : TON;
    Since : ARRAY[0..31] OF TON;
    Numbers, Reasons : ARRAY[0..31] OF UINT;
    Live, Passed : ARRAY[0..31] OF BOOL;
    Number, LastBeat, Slot, I, Uninspected : UINT;
    Ready, Teaching : BOOL;
END_VAR

Silent(IN := Status[2] = LastBeat, PT := T#1S);
LastBeat := Status[2];
Ready := (Status[0] MOD 2 = 1) AND NOT Silent.Q;

Arrives(CLK := AtCamera);
IF Arrives.Q THEN
    Number := Number MOD 65504 + 1;        (* a multiple of 32, so that slots go round evenly *)
    Command[1] := Number;
    Slot := Number MOD 32;
    Numbers[Slot] := Number;
    Passed[Slot] := FALSE;                 (* nothing passes without a sure result *)
    Reasons[Slot] := 50;
    Live[Slot] := TRUE;
END_IF;

IF Status[20] <> 0 AND Status[20] <> Command[0] THEN
    Slot := Status[29] MOD 32;
    IF Status[29] <> 0 AND Live[Slot] AND Numbers[Slot] = Status[29] THEN
        Passed[Slot] := Ready AND Status[23] = 1;
        Reasons[Slot] := Status[24];
    END_IF;
    Teaching := Status[24] = 56;
    Command[0] := Status[20];
END_IF;

(* The part at the ejector is found by its travel time, and never by counting. *)
Leaves(CLK := AtEjector);
IF Leaves.Q THEN
    Eject := TRUE;
    Divert := TRUE;
END_IF;
FOR I := 0 TO 31 DO
    Since[I](IN := Live[I], PT := TRAVEL + SLACK);
    IF Leaves.Q AND Live[I] AND Since[I].ET > TRAVEL - SLACK THEN
        Eject := NOT Passed[I];
        Divert := Eject AND (Reasons[I] = 0 OR Reasons[I] >= 50);   (* not inspected: send it round again *)
        Live[I] := FALSE;
    END_IF;
    Live[I] := Live[I] AND NOT Since[I].Q;
END_FOR;

IF Resume OR (Leaves.Q AND NOT Divert) THEN
    Uninspected := 0;
ELSIF Leaves.Q AND NOT Teaching THEN
    Uninspected := MIN(Uninspected + 1, MOST_UNINSPECTED);
END_IF;
HoldInfeed := NOT Ready OR Uninspected >= MOST_UNINSPECTED;
END_PROGRAM
