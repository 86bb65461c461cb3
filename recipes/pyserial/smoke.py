import serial
from serial.tools import list_ports

assert list_ports.comports.__module__ == "serial.tools.list_ports_linux"
assert serial.Serial.BAUDRATE_CONSTANTS[115200] == 0o010002

with serial.serial_for_url("loop://", timeout=1) as port:
    port.write(b"hello\n")
    assert port.readline() == b"hello\n"
