"""Serves a picture of the week's events and headlines, in black and white for an e-ink panel."""

import datetime
import io
import os

import cysystemd.daemon
import feedparser
import flask
import icalendar
import inky
import numpy as np
import pi_heif
import psutil
import recurring_ical_events
from PIL import Image, ImageDraw, ImageFont

CALENDAR = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:1
SUMMARY:Run
DTSTART;TZID=Europe/Oslo:20250106T070000
RRULE:FREQ=WEEKLY;BYDAY=MO,WE,FR
END:VEVENT
END:VCALENDAR
"""
NEWS = "<rss version='2.0'><channel><item><title>Snow</title></item></channel></rss>"

week = datetime.date(2025, 2, 3), datetime.date(2025, 2, 10)
events = recurring_ical_events.of(icalendar.Calendar.from_ical(CALENDAR)).between(*week)
lines = [f"{event.start:%a %H:%M} {event['SUMMARY']}" for event in events]
lines += [entry.title for entry in feedparser.parse(NEWS).entries]
assert lines == ["Mon 07:00 Run", "Wed 07:00 Run", "Fri 07:00 Run", "Snow"]

app = flask.Flask(__name__)


@app.get("/screen.png")
def screen():
    page = Image.new("L", (400, 300), 255)
    ImageDraw.Draw(page).text((10, 10), "\n".join(lines), font=ImageFont.load_default(32))
    page.convert("1").save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


pixels = np.asarray(Image.open(io.BytesIO(app.test_client().get("/screen.png").data)))
assert pixels.shape == (300, 400) and 0.01 < 1 - pixels.mean() < 0.2

pi_heif.register_heif_opener()
assert ".heic" in Image.registered_extensions()
assert psutil.Process().pid == os.getpid()
assert inky.InkyWHAT and cysystemd.daemon.Notification.READY
print("the display works")
