// Decides where on the ground a sprite takes its light from. It goes in front of sprite.vert.

uniform sampler2D _page, _walls;
// From projected pixels to the tiles of `_walls`.
uniform mat3 _to_tile;
// In a static batch, other sprites lie flat.
uniform bool _only_walls_stand;
// Pixels above the ground. It is infinite for a sprite that is not lit.
in float _lift;

// In projected pixels: the ground under this corner if the sprite lay flat.
out vec2 _ground;
// Its way of being lit (0 none, 1 flat, 2 standing, 3 a wall), a wall's height, and the ground under its anchor.
flat out vec4 _stance;

bool _is_wall(vec2 point) {
    ivec2 tile = ivec2(floor(point)), inside = clamp(tile, ivec2(0), textureSize(_walls, 0) - 1);
    return inside == tile && texelFetch(_walls, inside, 0).r > 0.0;
}

// How far down a wall's picture its top is, from 0 to 1. The file may have empty rows above that.
float _top_of(vec4 region, vec2 anchor) {
    float low = 0.0, high = min(anchor.y, 1.0) * region.w, column = clamp(anchor.x, 0.0, 0.999) * region.z;
    for (int i = 0; i < 9; i++) {
        float middle = (low + high) / 2.0;
        bool solid = texelFetch(_page, ivec2(region.xy + vec2(column, middle)), 0).a > 0.5;
        low = solid ? low : middle;
        high = solid ? middle : high;
    }
    return low / region.w;
}

void _take_stance(vec2 at, mat2 sides, vec2 corner, vec2 anchor, vec4 region, bool glows) {
    bool unlit = glows || _lift > 1e30;
    vec2 foot = at + vec2(0.0, unlit ? 0.0 : _lift);
    _ground = foot + sides * (corner - anchor);
    _stance = vec4(unlit ? 0.0 : 1.0, 0.0, foot);
    if (unlit || LIT < 2 || anchor.y <= 0.5 || sides[1].y <= 0.0) {
        return;
    }
    vec2 tile = (_to_tile * vec3(foot - vec2(0.0, 0.02), 1.0)).xy;
    if (_is_wall(tile)) {
        mat2 back = inverse(mat2(_to_tile));
        float tile_top = foot.y - (back * fract(tile)).y + min(back[0].y, 0.0) + min(back[1].y, 0.0);
        _stance.xy = vec2(3.0, 0.25 + tile_top - foot.y + sides[1].y * (anchor.y - _top_of(region, anchor)));
    } else if (!_only_walls_stand) {
        _stance.x = 2.0;
    }
}
