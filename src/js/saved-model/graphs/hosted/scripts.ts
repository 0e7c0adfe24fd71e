// The script of a character, by the number that ICU gives it. JavaScript knows scripts by name.

/** ISO 15924's codes, in the order of ICU's `UScriptCode`. */
const SCRIPTS = `
Zyyy Zinh Arab Armn Beng Bopo Cher Copt Cyrl Dsrt Deva Ethi Geor Goth Grek Gujr Guru Hani Hang
Hebr Hira Knda Kana Khmr Laoo Latn Mlym Mong Mymr Ogam Ital Orya Runr Sinh Syrc Taml Telu Thaa
Thai Tibt Cans Yiii Tglg Hano Buhd Tagb Brai Cprt Limb Linb Osma Shaw Tale Ugar Hrkt Bugi Glag
Khar Sylo Talu Tfng Xpeo Bali Batk Blis Brah Cham Cirt Cyrs Egyd Egyh Egyp Geok Hans Hant Hmng
Hung Inds Java Kali Latf Latg Lepc Lina Mand Maya Mero Nkoo Orkh Perm Phag Phnx Plrd Roro Sara
Syre Syrj Syrn Teng Vaii Visp Xsux Zxxx Zzzz Cari Jpan Lana Lyci Lydi Olck Rjng Saur Sgnw Sund
Moon Mtei Armi Avst Cakm Kore Kthi Mani Phli Phlp Phlv Prti Samr Tavt Zmth Zsym Bamu Lisu Nkgb
Sarb Bass Dupl Elba Gran Kpel Loma Mend Merc Narb Nbat Palm Sind Wara Afak Jurc Mroo Nshu Shrd
Sora Takr Tang Wole Hluw Khoj Tirh Aghb Mahj Ahom Hatr Modi Mult Pauc Sidd Adlm Bhks Marc Newa
Osge Hanb Jamo Zsye Gonm Soyo Zanb Dogr Gong Maka Medf Rohg Sogd Sogo Elym Hmnp Nand Wcho Chrs
Diak Kits Yezi Cpmn Ougr Tnsa Toto Vith Kawi Nagm Aran Gara Gukh Krai Onao Sunu Todr Tutg Berf
Sidt Tayo Tols Hntl`
  .trim()
  .split(/\s/);

const [INVALID, UNKNOWN] = [-1, SCRIPTS.indexOf("Zzzz")];

/** Undefined for a code that Unicode gives no characters, or that is newer than this engine. */
function patternOf(script: string): RegExp | undefined {
  try {
    return new RegExp(`\\p{Script=${script}}`, "u");
  } catch {
    return undefined;
  }
}

let patterns: (RegExp | undefined)[] | undefined;

export function scriptOf(code: number): number {
  if (code < 0 || code > 0x10ffff) return INVALID;
  patterns ??= SCRIPTS.map(patternOf);
  const character = String.fromCodePoint(code);
  const found = patterns.findIndex((pattern) => pattern?.test(character));
  return found < 0 ? UNKNOWN : found;
}
