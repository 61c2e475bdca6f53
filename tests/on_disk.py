"""What a folder holds, byte for byte."""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def on_disk(folder, *traces):
    """Those of these texts, or bytes, that are in any file."""
    files = contents(folder).values()
    encoded = {each: each.encode() if isinstance(each, str) else each for each in traces}
    return [each for each in traces if any(encoded[each] in file for file in files)]
