"""The hero, the monsters and the icons, from rows of letters."""

import numpy as np
from village_art.pixels import CLEAR, SHADOW, coats, neighbours

INK = 0x140E1C
COLORS = {"k": INK, "w": 0xF4EEE0, "l": 0xC4C8D8, "g": 0x8A8CA8, "d": 0x54526E, "D": 0x36324C}
COLORS |= {"y": 0xFFE890, "Y": 0xF0B43C, "o": 0xF0782C, "r": 0xD8403C, "R": 0x8C2438, "p": 0xF0A0A0}
COLORS |= {"s": 0xF6C9A0, "t": 0xC08C54, "b": 0x8C5A38, "B": 0x583428, "e": 0xD0C4A4}
COLORS |= {"c": 0xA0E8F8, "u": 0x4C90E0, "U": 0x30509C, "m": 0xB8F080, "n": 0x60C058, "N": 0x307C4C}
COLORS |= {"v": 0xA468D0, "V": 0x603C94}


def mirrored(rows):
    return " ".join(row + row[::-1] for row in rows.split())


HERO = """
    ......rr........ .....rrR........ ....Rlllg....y.. ...Rllwllg..yyo. ...llwllllg.oyo.
    ...lllggggg..o.. ...llgsksks..b.. ...glgsksks..b.. ....ggsssp...b.. ...RrrrrrrR.ss..
    ..RlluuuuuUlss.. .RrllUuYuuUg.b.. .RrgsUuuuuU..... .RRssbbYbbb..... .RR.UuuuuuU.....
    ..R..dd..dd..... .....dd..dd..... .....BBB.BBB....
"""
RAT = """
    ..........pp.... .....tttt.pbt... ...ttbbbbtbbbt.. p.tbbbbbbbbbrbt. p.bbbbbbbbbbbbbp
    p.BbbbbbbbBBBw.. .pBBbbBBbBB..... ...pp...pp......
"""
BAT_UP = mirrored("v........ vv....V.. vVv...VV. vVVv..VVV vVVVvvVyV .VVVVVVVV .V.V.VVwR .......VV ........V")
BAT_DOWN = mirrored(
    "......... ......V.. ......VV. ...vv.VVV .vvVVvVyV vVVVVVVVV vVVV.VVwR vV.V...VV v.......V"
)
SLIME = mirrored(".....mm ...mmnn ..mwmnn .mnmnnn .nnnkkn nnnnwkn nnnnnnn Nnnnnnk NNnnnnn .NNNNNN")
SKELETON = """
    ....wwwww....... ...wwwwwww....l. ...wwwwwww....l. ...ewkkwkk....l. ...ewkrwkr....l.
    ....ewwkww....l. .....wewe.....l. ......ee......l. .bbbwwwwww...YYY btttbkekk.w...b.
    btltbwwww..www.. btttbkekk....... .bbb.wwww....... .....RRRRR...... .....wR.Rw......
    .....e...e...... .....w...w...... .....ww..ww.....
"""
CULTIST = """
    ......r......... .....rrr......c. ....rrrrR....cwc ...rrrrrrR....c. ...rrRkkkR....Y.
    ...rRkykyk....b. ...rRkkkkk....b. ...RrRkkkR....b. ..rrRrrrRrR...b. .rrrrRYRrrrRRsb.
    .rrRrrYrrRrrRsb. .rrRrrYrrRRR..b. .ssRrrYrrR....b. ...RrrYrrR....b. ..RrrrYrrrR...b.
    ..RrrrYrrrR...b. .RRrRrYrRrRR..b. .RRRRRYRRRRR..b.
"""
KING = mirrored("""
    ......y..y.y ......Y.YY.Y ......YYYYYY ......YrYYYr .......eeeee ......ewwwww ......ewkkkw
    ......ewkokw .l.....ewwwk .gl.....wewe .dgl.RRDkekk .dggggRRDDDD dgggggdRdddo dgdddddDdgoy
    .ddRDDDDddoy .RgdRDDdgddo .RgdRDDddddd .RddRRDDDDDD RRweRRYYYYYr RrwwRRDdddRr RrrRRRDdgdRr
    RrrRRRDddDRr RrRRRRDddD.R RrRR.RDgdD.. RR.R..DddD.. R....DdddD..
""")

ICONS = {
    "heart": mirrored(".rrr. rpprr rprrr rrrrr Rrrrr .Rrrr ..Rrr ...Rr ....R"),
    "gold": "..YYYY.. .YyyyyY. YyyYYyYo YyYyyoYo YyYyyoYo YyyooyYo .YYYYYo. ..oooo..",
    "skull": mirrored("..www .wwww wwwww wkkww wkkww ewwwk .ewww ..wew ..wew"),
    "star": mirrored("....y ....y ...yy yyyyw .Yyyy ..Yyy ..YyY .YYY. .YY.."),
    "shield": mirrored("lllll luuuY luuuY lYYYY luuuY gUuuY .gUuY .gUUY ..gUY ...gg"),
    "bag": mirrored("..ttt ...bb ...YY ..btt .bttt btttt btttY bbttt Bbbbb .BBBB"),
    "hourglass": mirrored("bbbb .c.. .cYY ..cY ...Y ...c ..cY .c.Y .cYY bbbb"),
    "menu": mirrored("eeee tttt .... eeee tttt .... eeee tttt"),
    "book": ".UUUUUUUU UuUuuuuuU UuUuYYYuU UuUuuuuuU UuUuYYuuU UuUuuuuuU UUUUUUUUU Uwwwwwwe. .UUUUUUUU",
    "stairs": "lll....... ggg....... ddglll.... dddggg.... dddddglll. ddddddggg. DDDDDDDDDD",
    "bin": mirrored("...gg lllll ..... .glgl .glgl .glgl .glgl .glgl ..ggg"),
    "dagger": ".......wl ......wlg .....wlg. ..t.wlg.. ..ttlg... ...tt.... ..bBtt... .bB...... tB.......",
    "sword": "........wl .......wlg ......wlg. .....wlg.. .Y..wlg... .YYwlg.... ..YYg..... ..bYY..... "
    ".bB.YY.... YB........",
    "axe": "....lw.... ...lllw.b. ..wllggbB. ..wlggbg.. ...wgbggl. ....bBglw. ...bB.lw.. ..bB...... "
    ".bB....... YB........",
    "brand": ".....o..yw ....o..ywo ...o..ywo. .....ywo.o .R..ywo.o. .Rrywo.... ..rro..... ..Drr..... "
    ".Dd.RR.... rD........",
    "leather": mirrored(".tt.. tttb. tbttb bbttt ..ttb ..ttt ..BBY ..btt ..bbb"),
    "mail": mirrored(".ll.. lglg. glglg gdlgl ..glg ..lgl ..BBY ..glg ..dgd"),
    "plate": mirrored("Yww.. wllY. llwlY gdwll ..wlu ..lll ..YYY ..lwl .gggg"),
    "ring": mirrored("...r ..rp ..Rr .YYY Yy.. Y... Y... oY.. .ooY"),
    "amulet": mirrored(".YYY Y... Y... .Y.. ..YY ..uc .ucw .ucc .Uuu ..UU"),
    "potion": mirrored("...t ...b ..ll ...l ..lc .lrr lrpr lrrr lRrr .lRR"),
    "elixir": mirrored("...Y ..YY ...l ...l ..ln ..lm .lnn .lmn lnnn lNNN"),
    "scroll": ".eeeeeeee. ewwwwwwwte .twwwwwwt. .wwwowww.. .wwooyow.. .wwoyyow.. .wwwooww.. .wwwwwwwe. "
    "teeeeeeewe .tttttttt.",
    "ember": "....o..... ....oo..r. .r.ooo.... ...oyoo... ..ooyyoo.. .rooywyor. .royywyor. .royyyyor. "
    "..royyor.. ...rrrr...",
}


def drawn(rows, width, height, bottom):
    """Outlined, in the middle of a picture, with its last row above the row `bottom`."""
    letters = np.array([list(row) for row in rows.split()])
    picture, (tall, wide) = np.full((height, width), CLEAR), letters.shape
    left = (width - wide) // 2
    picture[bottom - tall : bottom, left : left + wide] = coats(
        CLEAR, *((letters == letter, color) for letter, color in COLORS.items())
    )
    return coats(picture, ((picture < 0) & (np.max(neighbours(picture), axis=0) >= 0), INK))


def icon(rows):
    return drawn(rows, 12, 12, 6 + (len(rows.split()) + 1) // 2)


def standing(rows, lift=0, shadow=6):
    """A figure whose feet are 4 pixels above the bottom edge."""
    down, right = np.mgrid[:32, :32] + 0.5
    figure = drawn(rows, 32, 32, 29 - lift)
    return coats(figure, ((figure < 0) & (np.hypot(right - 16, (down - 28) * 2.2) < shadow + 1), SHADOW))


def breathing(rows, waist, **options):
    """Two frames. The second lacks the row `waist`, so all above it sinks."""
    lower = " ".join(row for index, row in enumerate(rows.split()) if index != waist)
    return [(standing(rows, **options), 420), (standing(lower, **options), 380)]


def cast():
    return {
        "hero": breathing(HERO, 15),
        "rat": breathing(RAT, 5),
        "bat": [(standing(BAT_UP, 8, 3), 140), (standing(BAT_DOWN, 9, 3), 140)],
        "slime": breathing(SLIME, 6, shadow=8),
        "skeleton": breathing(SKELETON, 15),
        "cultist": breathing(CULTIST, 14),
        "king": breathing(KING, 21, shadow=11),
    }
