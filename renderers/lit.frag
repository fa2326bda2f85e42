// Multiplies a sprite's pixel by the light on it. It goes in front of sprite.frag.
// LIT is 1 for a run that lies flat, and 2 if some of its sprites may stand.

uniform sampler2D _light_map;
// From projected pixels to the light map, and to the tiles of the walls; and from those tiles to the map.
uniform mat3 _to_light, _to_tile, _tile_to_light;
in vec2 _ground;
flat in vec4 _stance;

#if LIT > 1
// A wall's top has the light of its own tile, and each side that of the floor before it.
vec3 _light_on_standing() {
    vec2 tile = floor((_to_tile * vec3(_stance.zw - vec2(0.0, 0.02), 1.0)).xy), down = _to_tile[1].xy;
    vec2 top = (_to_tile * vec3(_ground + vec2(0.0, _stance.y), 1.0)).xy - tile;
    // How many pixels down the screen this pixel's column leaves the top, along each axis.
    vec2 edges = mix(vec2(1e9), (step(0.0, down) - top) / (down + 1e-20), step(1e-9, abs(down)));
    float edge = min(edges.x, edges.y);
    vec2 own = clamp(top + down * min(edge, 0.0), 0.15, 0.85);
    vec2 before = own + 0.35 * sign(down) * (edges.x < edges.y ? vec2(1, 0) : vec2(0, 1));
    bool is_wall = _stance.x == 3.0;
    vec2 point = _stance.x == 2.0 ? vec2((_ground.x + _stance.z) / 2.0, max(_ground.y, _stance.w)) : _ground;
    vec3 place = is_wall ? _tile_to_light * vec3(tile + own, 1.0) : _to_light * vec3(point, 1.0);
    vec3 light = textureLod(_light_map, place.xy, 0.0).rgb;
    if (is_wall && edge < 1.0) {
        vec3 side = textureLod(_light_map, (_tile_to_light * vec3(tile + before, 1.0)).xy, 0.0).rgb;
        light = mix(max(side, 0.35 * light), light, clamp(edge / 2.0 + 0.5, 0.0, 1.0));
    }
    return light;
}
#endif

vec4 _lit(vec4 color) {
#if LIT > 1
    vec3 light = _light_on_standing();
#else
    vec3 light = textureLod(_light_map, (_to_light * vec3(_ground, 1.0)).xy, 0.0).rgb;
#endif
    // Above 1 it levels off, so that where lights overlap the picture is not washed out.
    vec3 excess = max(light - 1.0, 0.0);
    light = min(light, 1.0) + excess / (1.0 + excess);
    // Less than half a level of noise hides the steps of a dark gradient, and leaves exact colours alone.
    float noise = fract(52.9829189 * fract(dot(gl_FragCoord.xy, vec2(0.06711056, 0.00583715)))) - 0.5;
    vec3 shaded = clamp(color.rgb * light + noise * (0.9 / 255.0), 0.0, color.a);
    return _stance.x == 0.0 ? color : vec4(shaded, color.a);
}
