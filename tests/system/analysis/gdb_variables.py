"""Runs inside gdb: prints the stopped thread's variables as JSON, in the form that
test_inspect.parse_value gives to ours. None stands for what gdb cannot read."""

import json

import gdb


def convert(value):
    kind = value.type.strip_typedefs()
    try:
        if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            return [convert(value[field]) for field in kind.fields()]
        if kind.code == gdb.TYPE_CODE_ARRAY and kind.target().name != "char":
            return [convert(value[index]) for index in range(kind.range()[1] + 1)]
        if value.is_optimized_out:
            return None
        if kind.code == gdb.TYPE_CODE_ARRAY:
            return value.string("latin-1").split("\0")[0]
        if kind.code == gdb.TYPE_CODE_FLT:
            return float(value)
        if kind.code in (gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_COMPLEX):
            return str(value).strip("()")
        return int(value.format_string(format="x"), 16) if kind.sizeof > 8 else int(value)
    except gdb.error:
        return None


def read(symbol, frame):
    try:
        return convert(symbol.value(frame))
    except gdb.error:
        return None


def variables(frame):
    frame.select()  # where gdb looks for the length of a variable-length array
    found = {}
    block = frame.block()
    while True:
        for symbol in block:
            if symbol.is_argument or symbol.is_variable or symbol.is_constant:
                found.setdefault(symbol.name, read(symbol, frame))
        if block.function:
            return found
        block = block.superblock


def frames():
    frame = gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            yield variables(frame) if frame.function() else {}
        frame = frame.older()


print("variables:", json.dumps(list(frames())))
