"""Archives made in memory, from paths and their contents."""

import io
import tarfile
import zipfile


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return stream.getvalue()


def tarred(files, mode="w:gz", **header):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            for name, value in ({"size": len(content)} | header).items():
                setattr(entry, name, value)
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()
