"""Inside the ioHub server, a stand-in for the link to a Host PC. The plug-in above it is real.

It never opens a socket. The folder HOST_PC is the Host's disk, and its file ``fault`` says
how a transfer goes wrong.
"""

import os
import random
import sys
import time
from pathlib import Path

if "gazelab.experiment.server" in sys.orig_argv:
    import pylink

    DISK = Path(os.environ["HOST_PC"])

    class Gaze:
        def __init__(self, position):
            self.getGaze = lambda: position
            self.getPupilSize = lambda: 900.0
            self.getRawPupil = self.getHREF = lambda: (0.0, 0.0)

    class Sample:
        def __init__(self, t_ms, eye, position):
            self.getTime = lambda: t_ms
            self.getPPD = lambda: (40.0, 40.0)
            self.isBinocular = lambda: False
            self.isLeftSample = lambda: int(eye == "LEFT")
            self.getLeftEye = self.getRightEye = lambda: Gaze(position)

    class Link(pylink.EyeLink):
        def __init__(self, _address):
            self.file, self.recording, self.eye, self.gaze = None, False, "", (640.0, 512.0)
            super().__init__(None)

        def isConnected(self):
            return 1

        def getTrackerVersionString(self):
            return "EYELINK CL 5.15"

        def trackerTimeUsec(self):
            return time.perf_counter() * 1e6 % 1e12 + 7e9

        def trackerTime(self):
            return self.trackerTimeUsec() // 1000

        def sendCommand(self, text):
            if text.startswith("active_eye"):
                self.eye = text.split()[-1]
            return 0

        def openDataFile(self, name):
            self.file = DISK / name
            self.file.write_text("SR_RESEARCH_1000FILE\n")

        def sendMessage(self, text):
            if self.file:
                with self.file.open("a", encoding="ascii") as file:
                    print(text, file=file)
            if text.startswith("target"):
                self.gaze = tuple(map(float, text.split()[1:]))
            elif text.startswith("TRIALID"):
                self.gaze = (320.0, 272.0)
            return 0

        def doTrackerSetup(self):
            """As the Host does: C shows a target in the plug-in's window, and Escape leaves."""
            window = pylink.eyelink.customGraphics
            window.setup_cal_display()
            (DISK / "in set-up").touch()
            while pylink.ESC_KEY not in (keys := [k.__key__ for k in window.get_input_key() or ()]):
                if ord("c") in keys:
                    window.draw_cal_target(200, 300)
                time.sleep(0.01)
            (DISK / "in set-up").unlink()

        def startRecording(self, *_):
            self.recording, self.next_ms = True, self.trackerTime()

        def waitForBlockStart(self, *_):
            return 1

        def stopRecording(self):
            self.recording = False

        def isRecording(self):
            return 0 if self.recording else -1

        def getNextData(self):
            return 200 if self.recording and self.next_ms < self.trackerTime() else 0

        def getFloatData(self):
            self.next_ms += 1
            position = [random.gauss(axis, 0.3) for axis in self.gaze]
            lost = self.next_ms % 1000 < 10
            return Sample(self.next_ms, self.eye, [pylink.MISSING_DATA] * 2 if lost else position)

        def receiveDataFile(self, name, destination):
            content, fault = (DISK / name).read_bytes(), (DISK / "fault").read_text()
            Path(destination).write_bytes(content[:50] if fault else content)
            time.sleep(600 * (fault == "hang"))
            return len(content)

    pylink.EyeLink, pylink.Sample = Link, Sample
