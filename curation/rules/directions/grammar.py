"""The words of a direction that name no axis, by their role. A word may have several roles.

Patterns are written as in `direction_words`, but an English one takes no suffix. A word that is in neither module
makes the direction unsure, so `FILLER` must list only words that cannot reverse, cancel or condition a request.
"""

from enum import Enum, auto


class Role(Enum):
    QUALITY = auto()  # "bright"
    FAULT = auto()  # "shrill"
    NOUN = auto()  # "pitch"
    INCREASE = auto()  # "raise", "longer"
    DECREASE = auto()
    SIZE = auto()  # An amount that has no clear meaning for pitch or pace: "shorter".
    UP = auto()  # The particle of a phrasal verb.
    DOWN = auto()
    MORE = auto()
    LESS = auto()
    RATIO = auto()  # "half", "1.5x"
    PERCENT = auto()
    LITTLE = auto()
    MUCH = auto()
    NOT = auto()
    TOO = auto()
    SO = auto()  # Refers to the parent's level: "not so fast".
    ENOUGH = auto()
    LACK = auto()
    KEEP = auto()
    SAME = auto()
    STILL = auto()
    CHANGE = auto()  # Has no direction: "change the pitch".
    PRAISE = auto()
    DESCRIPTION = auto()  # Starts a statement about the parent: "it was".
    REQUEST = auto()  # Overrides a later DESCRIPTION: "as if it was".
    VERB = auto()
    ARTICLE = auto()
    DETERMINER = auto()
    AND = auto()
    OR = auto()
    BUT = auto()
    BREAK = auto()
    FILLER = auto()
    UNKNOWN = auto()


_NUMBER = r"(\d+(\.\d+)?|[一二三四五六七八九十]|one|two|three|four|five|ten|twenty|thirty|fifty)"
_INTERVAL = r"(semi_?tone|half_(a_)?(step|tone)|whole_(step|tone)|step|note|notch|peg)(e?s)?"
_NEGATED_COPULA = r"(is|was|are|were|did)n'?t (does|do)n'?t(?=_(sound|feel|seem|have(?!_to)))"
_EXCLUSION = "without rather_than instead_of as_opposed_to"
_SHRINK = """short(er|en|ening)? brief(er)? tight(en|ening|er) shrink(ing)? narrow(er)? small(er)? close(?=_(up|the))
    短 みじか [詰つ]め 縮[めま] 狭 小さ"""
_GROW = """long(er)? lengthen(ing)? extend(ing)? stretch(ing)?(_out)? draw_out wide(r|n)? big(ger)? large(r)?
    broad(er|en)
    長 なが[くめい] [伸延]ば 広 大き たっぷり"""

WORDS = {
    Role.INCREASE: rf"""{_GROW} high(er)? rais(e|ing) ris(e|ing) climb(ing)? lift(ing)? increas(e|ing) boost(ing)?
    add(ing)? extra amplify heighten maximi[sz]e strong(er)? strengthen heav(y|ier)(_on)? greater inject bring_out
    bring_back bring(?=_the_\w+_(back|out)(?!_down)) pick_up (push|bump|crank|nudge)(?!.*\b(down|back)\b)
    高 たか[くめい] [上あ][げが] あっぷ 増 強 多 おお[くめ] 足[しさす] 加え 豊か ゆたか ぷらす""",
    Role.DECREASE: rf"""{_SHRINK} low(er|ering)? drop(ping)? fall(ing)? reduc(e|ing) decreas(e|ing) cut(ting)?
    trim(ming)? los(e|ing) remov(e|ing) kill ditch strip skip eliminate minimi[sz]e minimal to_a_minimum lessen curb
    suppress limit shave drain dampen damp mute diminish erase delete omit sink(ing)? dip(ping)? compress eas(e|ing)
    (easy|light)_on (get_)?rid_of (give|let)_up release soft(en|er) weak(en|er)? zero
    (?<!a_)little(?!_(more|less|bit|too|\w+er)\b) (?<!a_)few (barely|hardly)_any tame
    (?<!the_)(?<!your_)tone(?=_(it|that|the|things|down)\b) relax(?=_the_(pace|tempo))
    (dial|pull|scale|hold|holding|pare)(?=(_\w+){{0,3}}_back) dial(?=(_\w+){{0,3}}_down) rein back_off
    (take|leave)(?=(_\w+){{0,4}}_(out|away|off)\b)
    低 ひく[くめい] [下さ][げが] 落と 落ち(?![着付つ込]) おと[しさす] [緩ゆ]る?め だうん 減 半減 抑え おさえ 控え ひかえ
    絞 弱 少な すくな 削 省[いきか] [な無]く[しさすせ] [な無]くな 消[しさす] 捨て 軽減 抜[いきかく] 和らげ ほぐ 取り除
    [い要]らな 不要 ぜろ 殺 かっと 最[小低]限""",
    Role.SIZE: f"{_SHRINK} {_GROW}",
    Role.UP: "up upwards?",
    Role.DOWN: "down downwards? off out away",
    Role.MORE: r"""more many
    もっと (さっき|先ほど|前回?|今|これ|それ)の?(ていく)?よりも? さらに 更に より もう(?=少し|すこし|ちょ) 一層
    いっそう""",
    Role.LESS: "less fewer",
    Role.RATIO: rf"""half halve twice double triple (a|one)_(third|quarter) two_thirds three_quarters \d/\d
    {_NUMBER}_?(x|×|times) x\d+(\.\d+)?
    {_NUMBER}?倍 半分 {_NUMBER}分の{_NUMBER}""",
    Role.PERCENT: rf"{_NUMBER}_?(%|per_?cent) {_NUMBER}(割|ぱーせんと)",
    Role.LITTLE: rf"""(a_)?(little_|tiny_|wee_)?(bit|touch|tad|hair|shade|fraction|hint|smidge|smidgen|whisker|trace)
    a_little a_few slight(ly)? somewhat marginally fractionally subtly nudge tiny barely(?=_\w+er\b) lightly kinda
    (kind|sort)_of rather ever_so_slightly (an?_|{_NUMBER}_|half_an?_|a_couple_of_|a_(good_)?few_)?{_INTERVAL}
    少[し々] すこし ちょっ(と|ぴり) ちょ(い|こっと|びっと) やや 若干 少しばかり 心なしか いくぶん 幾分 ちょびっと 半歩
    一歩 気持ち(?![をがの込こ]) きもち 心[も持]ち わずか 僅か ほんの 軽く 微[妙か] 多少 半音 [一半]段階? わんとーん
    ほんのり""",
    Role.MUCH: r"""much (a_)?(whole_)?lots? way far very really super extremely tons loads plenty massively hugely
    significantly considerably drastically dramatically(?=_(\w+er|more|less)\b) completely totally absolutely painfully
    incredibly (an?_|one_)?(full_|whole_)?octave quite_a_(bit|lot) a_(good|great)_deal seriously maximum all_the_way
    utterly a_long_way as(?=(_\w+){1,2}_as_(possible|you_can)) as_(possible|you_can) entirely deeply substantially
    かなり とても すっ?ご[くい] 凄 思いっ?[き切]り おもいっ?きり うんと ずっと ぐ[っん]と ぐーっと 大幅 だいぶ 大分
    めっ?ちゃ(くちゃ)? 超 極[端力] 全力 限界 がっつり 徹底 とことん まるっきり まったく 全く 一気に 爆発 どーんと
    がくっと がらっと 目いっぱい たくさん 一切 思う存分 極めて ものすご[くい] めちゃめちゃ うーんと ぐいっと ぐぐっと
    一段と 随分 ずいぶん 全然 絶対 完全 あまりにも? いくら(何|なん)でも さすがに 相当 非常に 目一杯 めいっぱい 最大限?
    [1一]?おくたーぶ できる(だけ|限り) もっともっと 大きく(?=[上下]) 思い切って なるべく""",
    Role.NOT: rf"""not no never neither nor don'?t doesn'?t shouldn'?t mustn'?t needn'?t stop quit avoid {_EXCLUSION}
    {_NEGATED_COPULA} no_need nothing(?=_too) nowhere_near (almost_)?none
    [な無]し やめ 止め 禁止 ng だめ たく(ない|ありません) 駄目 いけ(ない|ません) 避け なくても?(いい|良い|大丈夫)
    必要[はが]?(ない|ありません)""",
    Role.TOO: r"too overly over(?!_(the|again|all|it)\b) excessive(ly)? すぎ 過ぎ やり[す過]ぎ 過剰",
    Role.SO: r"""so as (?<!not_)quite pretty (?<=not_)that(?!_is) (?<=\wn't_be_)that stop quit
    そんなに そこまで それほど あん?まり""",
    Role.ENOUGH: "enough 十分 充分",
    Role.LACK: r"""lack(s|ing|ed)? missing low_on (short|out)_of(?=_(energy|life|power|emotion|feeling))
    (物|もの)?(足り|たり|足ら)(な[いくか]|ません|ず|ん|てい?な[いく]|てい?ません) 不足 [な無]さ[す過]ぎ 欠け 乏し""",
    Role.KEEP: """keep(ing)? maintain(ing)? preserv(e|ing) retain(ing)? hold(ing)? stay(ing)? remain
    保[っちつ] 維持 きーぷ 残し""",
    Role.SAME: r"""same unchanged as_(it|they)_(is|are|was|were) as_is alone where_it_is just_as(?!_(if|though|an?)\b)
    (?<=pitch_)(steady|level|even) (?<=pace_)(steady|even) constant equally
    (その|この|今の)?まま 同じ おなじ 据え置""",
    Role.STILL: "still",
    Role.CHANGE: """chang(e|ing) alter(ing)? touch(?=_the) touching adjust(ing)? affecting 変え 変わ 変更 いじ 調整""",
    Role.PRAISE: """good great fine perfect ok okay nice(?!_and) lovely excellent (i_)?loved? liked i_like
    (is|would_be|works)_better (is|was|are)_(just_)?right spot_on
    いい 良[いか] よ(い|かった) ok おっけー 大丈夫 ばっちり 完璧 最高""",
    Role.DESCRIPTION: rf"""(it|that|there|this)'?s (you|they)'re is was are were sound(s|ed) feels felt seem(s|ed)?
    went got c[oa]mes?_(out|across|off) came (you|it|that)('ve|'s|_have|_has)_(gone|got|been|become) (you|it)'ve did has
    does(?=_not) you_(sound|speak|talk|read|make|keep) you(?=_(do_not|don't|never)_(?!have|need)) i_find
    s?he_sound(s|ed) {_NEGATED_COPULA}""",
    Role.REQUEST: r"""please should shouldn'?t must needs? want would (i|we)'d(_like)? could can let'?s? make like
    imagine pretend as_(if|though|an?) so_(that_)?(it|you)('s|'re)?
    (can|could|would|will|can't|couldn't|why_don't)_(you|we) why_not (how|what)_about (has|have|got)_to
    s?he_(should|needs|must|has_to)
    ください 下さい ほしい 欲しい お願い おねがい ちょうだい なさい
    (もらえ|いただけ|頂け|くれ|でき|出来|み)(ない|ません)(か|でしょうか|かな|(?=[?]|$))""",
    Role.VERB: """be being become becoming go(ing)? get(ting)? sound(ing)? say(ing)? speak(ing)? talk(ing)? read(ing)?
    deliver do try give giving put(ting)? bring(ing)? take taking turn(ing)? move moving use using play act making
    letting have having show sell aim come push bump crank nudge dial shift pull lean(_into)? leave insert breathe work
    ramp sitting spend coming pushing bringing turning place sit set reach allow feel_free carry kick step""",
    Role.ARTICLE: "an?",
    Role.DETERMINER: "the that those these your any some all of on",
    Role.AND: r"and plus & \+ also then while それから そして あと それと かつ つつ ながら",
    Role.OR: "or nor",
    Role.BUT: f"but yet though although however {_EXCLUSION} ただし? しかし (?<![^、。_])でも だけど",
    Role.BREAK: r"""[,;:.!?、。/—–…()\n・-]+ because since with (in)?to_an?(?!_(little|bit|third|quarter))
    into(?=_(your|the)_\w+_(voice|register)) (?<=[いたるなす])[のん]で""",
    Role.FILLER: r"""i me we us my our it its you this they them there here now again just only even quite almost about
    around roughly approximately maybe perhaps probably possibly actually definitely honestly generally hang_on hold_on
    whoa wow ah hm woah listen look cheers mate guys each every both nearly comfortably length duration person someone
    somebody listener noticeable audibly truly particularly especially mostly largely essentially ideally preferably
    close_to near nearer closer toward towards own itself myself pronunciation breath mouth chest throat go_ahead let_me
    basically overall exactly simply to in into at for by from(?=_(the|your|it)\b) through throughout across between
    over(?=_(the|again|all|it)\b) back right well alright yes yeah hmm+ um+ uh+ oh hey sorry thanks thank_you
    if_(you_(can|could|would|like|don't_mind)|possible) think (i_)?feel_like i_guess i'm_after one once one_more(_time)?
    once_more (this|next|last|that)_time another new next last time
    (than|as)_(before|that|this|it_(is|was)|you_did|last_time|(the|that|your)_(last|previous|first)(_(one|take))?|now|usual)
    nice_and better best mind(?=_\w+ing\b) general tone_of_voice way_through audio recording attempt pass retake redo
    repeat bits syllables? vowels? consonants? dialogue text passage narration narrator speaker acting approach wise
    sure at_least so_far somehow already whole entire thing things everything something bit voice vocal voiced delivery
    performance reading version line lines sentence sentences phrase phrases word words part speech manner style feel
    vibe quality level amount side end ending start beginning noticeably natural(ly)? job yourself character attitude
    current original present possible instead way_of scene how(?=_\w+_(it|that|you)\b)
    もう(一度|いちど|[一1]回|いっかい) 今度 今回 次 今 さっき 先ほど 前 前回 これ それ この その ここ そこ こう もう
    まだ 発音 発声 朗読 読み 話し方 言い方 読み方 喋り方 しゃべり方 口 息 場面 しーん 最初 最後 後半 前半 音声 響き 一回
    一度 よろしく 宜しく まず ちょうど 特に 全般 自分 具合 (読み|やり|録り|言い)直[しす] かも(しれ|知れ)(ない|ません)
    ずつ 一語 一文字 前面 わざと あえて 敢えて むしろ 改めて 様子 面持ち 人 一言 ひとこと 単語 ごと 読み上げ 説明 いつも
    普段 限り 範囲 程 以上 方向 路線 系 たいぷ ぱたーん ばーじょん 通り 状態 お?腹の底 耳 相手 誰か 加減 分(?!の) 全体
    全部 声 声色 声質 こえ ぼいす 音 口調 語気 調子 語尾 言葉 台詞 せりふ 文 文章 ていく 演技 芝居 感じ かんじ 雰囲気
    印象 いめーじ にゅあんす 風 ふう 気味 ぎみ 方 ほう こと もの ところ 部分 程度 くらい ぐらい ほど 的 感 め 目
    っぽ[いくさ]? ぽ[いくさ]? そう げ がち よう みたい らし[いくさ]? さ み うーん えーと はい ええ すみません ありがとう
    ござい ぜひ どうか できれば もし 本当 やっぱり なんか 何だか 少なくとも 自然 しっかり ちゃんと 気がし 気がする 意識
    お ご 側 寄り 一つ ひとつ れべる""",
    # Idioms whose words would otherwise be read one by one, with the wrong meaning.
    Role.UNKNOWN: r"""far_from (less|more|other)_than(?!_(before|that|this|last|the|it|you|usual)) more_or_less
    (anything|nothing|all)_but let(?=(_\w+){1,2}_out\b) (can't|cannot) if_not only_if
    (shouldn|wouldn|couldn)'t_(it|that|this)
    たら ければ とも not_quite(?!_(so|as|that|\w+_enough)\b) not_(only|just)(?!_yet) half_again no_longer
    な(きゃ|ければ|くちゃ|くては|いと) というより (?<=[いさ])より""",
}

# Japanese verbs that name no axis, in Sudachi's normalized form.
JAPANESE_VERB_LEMMAS = """為る 成る 有る 居る 見る 言う 読む 話す 喋る 語る 掛ける 語り掛ける 話し掛ける 遣る 行く 来る
    出す 出る 込める 籠もる 入れる 入る 付ける つける 付く つく 持つ 乗せる 取る 置く 空ける 空く 開ける 届ける 響く
    続ける 進める 進む 運ぶ 合わせる 寄せる 振る 漂う 含む 帯びる 作る 演ずる 演じる 聞こえる 聞く 感ずる 感じる 思う
    貰う 頂く 呉れる 下さる 出来る 願う 致す 仕舞う 効く 利く 伝える 伝わる 試す 心掛ける 見せる 読み上げる 良い"""
