from pyzbar import pyzbar

# Each number is a row of the QR code's 21 modules. Its text is in Shift JIS, which needs iconv.
QR = """1fd97f 104941 17555d 17525d 175c5d 104041 1fd57f 000c00 1e549d 12b5e1 16755b
    1415e9 1f6e22 001422 1fc448 10476d 174acc 17504a 17526c 105f41 1fdba4"""
EAN = (
    "101 0001011 0100111 0110011 0010011 0111101 0011101 01010"
    "1100110 1101100 1000010 1011100 1001110 1000100 101"
)


def read(rows):
    """Draws rows of 0 and 1, four pixels to a module, with a white margin."""
    margin = ["0" * len(rows[0])] * 4
    padded = ["0" * 10 + row + "0" * 10 for row in margin + rows + margin]
    pixels = b"".join(
        bytes(255 * (bit == "0") for bit in row for _ in range(4)) * 4 for row in padded
    )
    (symbol,) = pyzbar.decode((pixels, 4 * len(padded[0]), 4 * len(padded)))
    return symbol.type, symbol.data.decode()


found = read([f"{int(row, 16):021b}" for row in QR.split()])
assert found == ("QRCODE", "wheel 東京"), found
assert read([EAN.replace(" ", "")] * 10) == ("EAN13", "5901234123457")
