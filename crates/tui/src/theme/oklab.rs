//! Converts Björn Ottosson's OKLCH and OKHSL to sRGB. The constants are part of those spaces' definitions.

/// A colour outside sRGB keeps its lightness and hue, and loses chroma.
pub(super) fn from_lch(lightness: f64, chroma: f64, hue: f64) -> [u8; 3] {
    let encode = |light: f64| if light <= 0.0031308 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    linear(lightness, chroma.min(most_chroma(lightness, hue)), hue).map(|light| (encode(light) * 255.0).round() as u8)
}

pub(super) fn from_hsl(hue: f64, saturation: f64, lightness: f64) -> [u8; 3] {
    let lightness = lightness * (lightness + 0.206) / (1.206 / 1.03 * (lightness + 0.03));
    if lightness <= 0.0 || lightness >= 1.0 {
        return from_lch(lightness, 0.0, hue);
    }
    let soft_min = |below: f64, above: f64, power: i32| {
        ((lightness * below).powi(-power) + ((1.0 - lightness) * above).powi(-power)).powf(-1.0 / f64::from(power))
    };
    // The cusp is the hue's most colourful point: as saturated as can be, then as bright.
    let steepest = largest(1.0, |chroma| linear(1.0, chroma, hue).iter().all(|&light| light >= 0.0));
    let cusp = linear(1.0, steepest, hue).into_iter().fold(0.0, f64::max).recip().cbrt();
    let most = most_chroma(lightness, hue);
    let bulge = most / (lightness * steepest).min((1.0 - lightness) * cusp * steepest / (1.0 - cusp));
    let (b, a) = hue.to_radians().sin_cos();
    let slope = |base: f64, terms: [(f64, f64); 4], last: f64| {
        base + terms.iter().rev().fold(last, |sum, (constant, factor)| constant + factor * b + a * sum).recip()
    };
    let below =
        slope(0.11517, [(7.44779, 4.15901), (-2.19557, 1.75198), (-2.13705, -10.02301), (-4.24895, 5.38771)], 4.69891);
    let above =
        slope(0.11240, [(1.61320, -0.68124), (0.40371, 0.90148), (-0.27088, 0.61224), (0.00299, -0.454)], -0.14662);
    let (low, middle) = (soft_min(0.4, 0.8, 2), 0.9 * bulge * soft_min(below, above, 4));
    let curve = |t: f64, slope: f64, rise: f64| t * slope / (1.0 - (1.0 - slope / rise) * t);
    let chroma = match saturation {
        ..0.8 => curve(saturation / 0.8, 0.8 * low, middle),
        _ => middle + curve((saturation - 0.8) / 0.2, 0.2 * (1.25 * middle).powi(2) / low, most - middle),
    };
    from_lch(lightness, chroma, hue)
}

fn most_chroma(lightness: f64, hue: f64) -> f64 {
    largest(0.4, |chroma| linear(lightness, chroma, hue).iter().all(|light| (0.0..=1.0).contains(light)))
}

/// The largest value up to `limit` that `fits`, by bisection.
fn largest(limit: f64, fits: impl Fn(f64) -> bool) -> f64 {
    (1..20)
        .map(|step| limit / f64::from(1 << step))
        .fold(0.0, |best, step| if fits(best + step) { best + step } else { best })
}

fn linear(lightness: f64, chroma: f64, hue: f64) -> [f64; 3] {
    let (b, a) = hue.to_radians().sin_cos();
    let [long, medium, short] = [(0.3963378, 0.2158038), (-0.1055613, -0.0638542), (-0.0894842, -1.2914855)]
        .map(|(x, y)| (lightness + chroma * (x * a + y * b)).powi(3));
    [(4.0767417, -3.3077116, 0.2309699), (-1.268438, 2.6097574, -0.3413194), (-0.0041961, -0.7034186, 1.7076147)]
        .map(|(x, y, z)| x * long + y * medium + z * short)
}
