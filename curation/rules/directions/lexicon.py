"""The words of a direction that name an axis, in English and Japanese, as regular expressions with spaces between.

An underscore stands for a space or a hyphen. An English pattern matches a whole word, with a regular suffix unless it
ends in `$`. A Japanese pattern is a stem that starts a morpheme, with katakana folded to hiragana.
"""

# For each axis: words for its lower end, and for its upper end.
QUALITIES = {
    "high": (
        """low(er|est|ering)?$ low(er)?_?pitched deep(?!ly) depth bass baritone
        bottom_of_(your|the)_(range|register|voice)$
        低 低[音声] 下(?=[でにのめへ]) ひく([くめいさ]|(?=す)) ばりとん どす 重低音""",
        """high(er|est)?$ high(er)?_?pitched tenor soprano falsetto treble top_of_(your|the)_(range|register|voice)$
        head_voice
        高 高[音声] 上(?=[でにのめへ]) たか([くめいさ]|(?=す)) そぷらの 裏声 ふぁるせっと はいとーん""",
    ),
    "fast": (
        """slow leisure unhurried deliberate linger decelerat (room|space)_to_breathe (?<=word_)(more_)?time$
        take_(your|its|more|some)(_sweet)?_time (?<!one_)more_time (there's_|there_is_)?no_(rush|hurry)$ measured
        stretch(_(it|things|the_words))?(_out)? draw(n|_it|_things|_the_words)?_out ((hit|tap|pump|on)_the_)?brakes?
        snail('s)? glacial molasses crawl adagio lento
        遅 おそ([くめいさ]|(?=す)) ゆー*っくり ゆったり のんびり じっくり すろー すろー(てんぽ|ぺーす) 時間をかけ
        噛みしめ かみしめ 丁寧 ぶれーき(をかけ)?""",
        """fast(?!en) quick rapid swift speed(y|ier|ily)$ brisk snapp hurry hurried keep_(it|things)_moving hast[ey]
        accelerat zipp nipp pick_(it|things)_up step_on_it get_a_move_on move_(it_|things_)?along more_gas race$ racing
        breakneck rapid_?fire allegro tight(en|er)_(up_)?(the_)?(pace|pacing|tempo)$ auctioneer up_?tempo
        [速早] 早口 [速早][めく] はや([くめいさ口]|(?=す)) 急[いぎがぐげ] いそ[いぎがぐげ] 巻[きい] まきで きびきび
        てきぱき 駆け足 どんどん ちゃきちゃき はいぺーす はいすぴーど すぴーでぃー? あくせる(を踏)? てんぽ[よ良]く
        あっぷてんぽ まくし(立て|たて) 畳みかけ たたみかけ さくさく さっさと 素早 すばや""",
    ),
    "emotional": (
        """flat monoton play_it_straight even_(it|things)_out level_(it|things)_out (?<=more_)(even|level)$ deadpan
        understate robot toneless dispassionate neutral matter_of_fact restrain subdued muted subtle$ subtler plain dry$
        drier underplay impassive news_?reader news_anchor poker_face low_?key
        平[坦板] ふらっと 淡々 たんたん 単調 一本調子 棒読み 無機質 機械 ろぼっと 事務的 あっさり さらっと さらりと
        淡[白泊] お経 ないれーしょん""",
        """emot(e|ion|ive|ing) express(ion|ive)? feeling dramatic drama theatric animat passion heart(felt)?$
        melod(y|ic|ious) sing_?song intonation inflection variation variety varied vary(_(the|your)_(pitch|tone))?
        dynamic colou?r exaggerat ham_it_up act_it_out light_and_shade rise_and_fall soul life$ alive$ lilt musical
        感情 抑揚 (感情|表情)(豊|ゆた)か 表情 表現力? 情感 気持ち(?=[をがの込こ]) 心(?=を[込こ]|[がの]こも) 大(げ|袈裟)
        おおげさ おーばー どらま([ちて]ぃ?っく)? めりはり 起伏 熱(?=[を量]) 情熱 芝居がか えもーしょなる 山と谷
        いんとねーしょん""",
    ),
    "bright": (
        """dark gloom somb(er|re) sad melanchol ominous grim bleak moody mournful sorrow depress downbeat
        serious(ness)?$ solemn glum dull miserable
        暗 くら([くめ]|(?=す)) 悲し かなし 寂し さみし 沈[んみむ] 陰[気鬱] 憂[鬱い]? しんみり 落ち込 深刻 真剣 どんより
        切な しりあす""",
        """bright cheer happ(y|ier|ily|iness)$ upbeat sunn smil joy chirp perk bubbl livel light(er|en|_?hearted)?$
        playful excite? enthusias(m|tic) pep joll sparkl spirit positive fun$
        明る あかる 元気 げんき 楽し たのし 嬉し うれし 陽気 笑顔 朗らか ほがらか 快活 弾[むんま] 爽やか さわやか 軽やか
        にこ(にこ|やか) うきうき わくわく 晴れやか""",
    ),
    "restless": (
        """calm composed composure settle (?<!pitch_)(?<!pace_)stead(y|ier|ily)$ serene collected tranquil peaceful
        sooth grounded level_?headed placid unruffled
        落ち?[着付つ] おちつ 冷静 穏やか おだやか 静か しずか 平静 安定 どっしり 沈着""",
        """restless agitat fluster anxious anxiety nervous nerves$ jitter frantic panick? urgen(t|cy) fidget uneasy
        worr(y|ied) shak(y|ier|iness) trembl quiver scared afraid fear frighten impatien(t|ce) frazzl
        そわそわ 焦 あせ[っりら] 慌 あわて 動揺 不安(?!定) せわしな? 忙し 震え ふるえ 興奮 切迫 ぱにっく 怯え
        いらいら""",
    ),
    "powerful": (
        """weak soft quiet feeble frail faint timid meek hush whisper tired weary sleepy exhaust delicate fragile
        small(er)?$
        弱 弱[々気] よわ([くめいさ々]|(?=す)) 小さ 小声 ささや 囁 そっと 疲れ 眠 儚 はかな(?!り) 頼りな
        (?<![いなた])声を(抑え|おさえ|ひそめ)""",
        """strong strength power force loud bold punch energ(y|etic) intens confiden(t|ce) sure_of_yourself firm
        assertive authorit(y|ative) command muscle oomph speak_up project emphatic harder angr anger fierce
        aggressi(ve|on) vigou?r shout yell gusto conviction big(ger)?$
        力強 強 強[気調] つよ([くめいさ]|(?=す)) 迫力 芯 ぱわ(ー|ふる) 大き 大声 勢い 堂々 自信 力 張[っりら](?![つ詰])
        腹から 怒 怒鳴 激し 気合 えねるぎ(ー|っしゅ) 威厳 きっぱり 叫""",
    ),
    "warm": (
        """cold cool(er|ly)$ icy icier chill(y|ier) frost freez distant aloof standoffish detach clinical harsh stern
        curt impersonal
        冷[たやめ淡酷徹] つめた くーる そっけな 素っ気な 突き放 よそよそし 厳し 氷 零度 どらい""",
        """warm warmth friendl kind(er|ly|ness)$ kind(?!_of)$ gentl tender caring affection(ate)? loving sweet welcom
        comfort compassion(ate)? co[sz](y|ier) reassur intima(te|cy) inviting
        [温暖](?!度) あたたか あったか ぬくもり 優し やさし 柔らか やわらか 親し 愛情 包み(込)? そふと ふれんどりー?
        寄り添 甘[くい]""",
    ),
    "tense": (
        """relax loosen? laid_?back easy_?going easy$ easier at_ease casual conversational chill$ mellow unwind breez
        effortless
        りらっくす (肩の)?力を?(もっと|もう少し|少し|ちょっと)?抜 気楽 気軽 自然体 くつろ ゆる[くめい] 脱力 和やか""",
        """tense tension tight(er|ly|ness)?$ uptight strain stress on_edge edg(y|ier) taut stiff clench suspense rigid
        緊張 緊迫 張り[つ詰] ぴり(ぴり|っと) 硬 固[くいめ] こわば 強張 力[んみま] 切羽詰ま""",
    ),
    "hoarse": (
        """clear clarity articulate enunciat clean crisp pure smoother_voice
        澄 くりあ はっきり 滑舌[よ良]く 透(き通|明) 明瞭 くっきり きれい 綺麗 はきはき""",
        """hoarse rasp husk gravel rough(?!ly) croak grit scratch growl gruff
        かす[れら] 掠 はすきー しゃがれ がらがら 嗄 枯 ざら(ざら|つ) だみ""",
    ),
    "hesitant": (
        """fluen(t|cy) fluid smooth flow seamless in_one_(breath|go) decisive
        滑らか なめらか 流暢 すらすら すむーず 一[気息]に(?=[読話言]|$) 流れるよう""",
        """hesita(te|ting|nt|ncy|tion) halting falter stumbl stammer stutter uncertain unsure tentative paus(e|ing)
        breaks?$ gaps?$ silences?$ spaces?$ reluctan(t|ce) doubt chopp
        ためら 躊躇 たどたど 口ごも (言い)?(よど|淀) 迷[いっわ] おずおず 途切れ とぎれ [詰つ]ま[りら] つっかえ
        自信な[さく] もじもじ 戸惑 間 間隔 ぽーず 沈黙 息継ぎ 区切り 区切[っる]""",
    ),
    "youthful": (
        """old(er)?$ elderly old_(man|woman|lady|person) aged$ matur grown_?up grand(ma|pa|mother|father) senior
        more_years adult
        老 老人 年[配上寄老] 年を(取|と) 大人 おとな(?!し) 渋 おじい(さん|ちゃん)? おばあ(さん|ちゃん)? 白髪 高齢""",
        """young youth child(like)? kid$ teen(age)? boyish juvenile cute
        若 若[々者] わか[くい々] 幼 子(供|ども) こども 少[年女] あどけな 可愛 かわい(?!そう)""",
    ),
    "thick": (
        "thin(ner|ly|ness)?$ reed(y|ier) tinn(y|ier) wisp breath(y|ier) air(y|ier) 細 ほそ[くめい] 薄 か細",
        """thick (?<!go_)(?<!me_)full$ full(er|ness) full_bodied rich body$ resonan(t|ce) heav(y|ier|iness) weight
        round(er)?$ chest(y|ier) beef
        太 ふと[くめい] 厚 重[くめい々みさ] 重厚 深[みくい] 響""",
    ),
    "feminine": (
        "masculin manl(y|ier) male$ macho like_a_man$ 男 男性",
        "feminin girl woman female ladylike 女 女性 女の子",
    ),
}

# Figurative and rarer words. For each axis, as above.
IMAGES = {
    "high": (
        """darth(_vader)? barry_white chest_voice rumbl foghorn cellos?$ tuba boots$ basement cellar subwoofer bullfrog
        gravitas morgan_freeman (flight|rung|floor|storey|stair)s?_down down(stairs|_the_(scale|keyboard|ladder))
        地の底 地響 地鳴 (だーす・?)?べいだー こんとらばす あると(?=[のでにみ]|くらい|$) ばす(?=[のにみ]) ちぇろ
        ちゅーば 胸に響 胸声 地声""",
        """helium chipmunk mickey(_mouse)? mouse$ piccolo flute$ violin whistl stratospher rafters bird
        (flight|rung|floor|storey|stair)s?_up up(stairs|_the_(scale|keyboard|ladder))
        へりうむ てっぺん 小鳥 さえずり 黄色い みっきー(まうす)? ぴっころ ふるーと てのーる あにめ声 鈴""",
    ),
    "fast": (
        """hold_your_horses breathe$(?!_(a_little_|some_)?life) tortoise turtle sloth stroll amble saunter savou?r
        languid treacle largo andante (ease_|foot_|come_)?off_the_gas downshift all_(day|the_time_in_the_world)
        one_word_at_a_time
        かめの 亀 かたつむり 噛んで含 あだーじょ 各駅(停車)? 鈍行 なまけもの 牛歩 散歩 たっぷり 緩慢 ゆるやか 緩やか
        徐行 一語一語 減速""",
        """(step_on|on|hit)_the_gas pedal(_to_the_metal)? floor_it machine_?gun chop_chop
        (train|bus|plane|flight)_to_catch mile_a_minute disclaimer sprint gallop cheetah lightning warp (full_)?throttle
        presto turbo rattle hustle fire_under
        ましんがん(とーく)? 立て板に水 新幹線 飛ばし あれぐろ 実況 尺を?(詰|縮) 駆け だっしゅ 特急 早送り 加速""",
    ),
    "emotional": (
        """phone_book throw_(it|the_line)_away shopping_list weather_report automaton satnav stone_?faced
        能面 にゅーす ぽーかーふぇいす 念仏 あなうん(す|さー) 自動音声 温度のない""",
        """chew_the_scenery pull_out_all_the_stops oscar impassion soap_opera operatic shakespear(ean)? roller_?coaster
        hills milk_it
        魂 みゅーじかる 血[をの]通 芝居を 昼どら 舞台 宝塚 歌うよう 色を[つ付] 波を[つ付]""",
    ),
    "bright": (
        "eeyore morose funeral rainy cloud お?通夜 お?葬式 曇 雨の日 影",
        "sunshine jaunt jovial merr(y|ier) beam ひまわり 太陽 お日様 晴れ 花が咲",
    ),
    "restless": (
        "(cool_as_a_)?cucumber zen$ still_water 凪 泰然 悠然 どんと構",
        "pins_and_needles caffein(ate)? butterfl(y|ies) うろたえ おろおろ",
    ),
    "powerful": ("蚊の鳴く 消え入", "belt back_row thunder 勇まし どーんと"),
    "warm": ("", "hug$ cocoa cordial affable fireside blanket 慈し 陽だまり 日だまり"),
    "tense": ("", "tightrope knife_?edge 綱渡"),
    "hoarse": ("", "sandpaper whiske?y smoker frog_in_(your|the)_throat 酒[焼や]け"),
    "hesitant": ("resolute 言い切", "cold_feet eggshells おどおど 奥歯"),
    "youthful": (r"(add|put_on)_(a|a_few|some|ten|twenty|\d+)_(years|decades?)", "adolescen(t|ce)"),
    "thick": ("", "meat$"),
    "feminine": ("virile 雄々", "おしとやか 淑"),
}

# Qualities that are rarely requested, so that naming one alone is a complaint. The key has the quality's own sign.
FAULTS = {
    ("fast", 1): "rush gabbl せかせか 走(り|って|ら)",
    ("fast", -1): "drag sluggish plod dawdl 間延び もたつ もたもた だらだら もっさり のろ(のろ)?",
    ("high", 1): "squeak shrill screech きんきん 甲高 上ず うわず",
    ("emotional", -1): "lifeless boring wooden bland 味気な 退屈",
    ("emotional", 1): "over_the_top overact overdo$ overdone overdoing melodramatic hammy わざとらし くどい",
}

# Nouns that an amount can increase or decrease. One that is also a quality, such as "energy", is a request alone.
NOUNS = {
    (
        "emotional",
        1,
    ): """((pitch|melodic|vocal|emotional|dynamic)_)?(range|variation)$
    (range|variation|variety|movement)_(in|of)_(the_|your_)?(pitch|tone)$ pitch_(movement|changes|swings)$
    ups_and_downs$ intonation inflection emotions?$ expression feeling$
    抑揚 感情 気持ち(?=[をがの込こ]) いんとねーしょん""",
    (
        "high",
        1,
    ): """pitch(ed|ing)?$ register$ (?<=your_)(vocal_)?range$ key$ tone(?!_(it|that|the|things|down)(?![a-z]))$
    (?<=the_)tone$ (?<=your_)tone$ (?<=lower_)range$ (?<=higher_)range$
    高さ 音程 ぴっち きー とーん 音域""",
    ("fast", 1): """paced?$ clip$ pacing tempo speed(ing)?$ (speaking_|speech_)?rate$ gear$
    てんぽ ぺーす 速度 すぴーど [速早]さ 話速 (?<=倍)速(?![くめい]) ぎあ""",
    ("powerful", 1): "volume energy power$ intensity 音量 ぼりゅーむ 声量 えねるぎー ぱわー",
    ("bright", 1): "mood$ てんしょん",
    ("warm", 1): "temperature 温度",
    ("youthful", -1): "age$ 年齢",
    ("hesitant", 1): "pauses?$ breaks?$ gaps?$ silences?$ spaces?$ 間 間隔 ぽーず 沈黙 息継ぎ 区切り",
}
# Quality words that are nouns, besides those that a suffix or a Japanese particle marks.
QUALITY_NOUNS = """drama colou?r life heart soul melody variety joy cheer fun smile gloom sorrow enthusiasm pep nerves
    fear panic force punch anger gusto oomph vigou?r strain stress suspense rasp grit gravel doubt weight body bass"""
# Nouns that name no axis beside another quality: "a warmer tone", "nervous energy".
GENERIC_NOUNS = "tone mood colou?r energy feeling emotions? expression とーん てんしょん 感情 気持ち 表情"

# The axis of an amount that has no noun: "bring it down", "hold back".
DEFAULT_AXES = {
    "high": """(up|down)(wards?)? rais.* ris.* climb.* lift.* drop.* sink.* fall.* dip.*
    [上あ]げ.* [下さ]げ.* 落と.* [上下]が.*""",
    "emotional": "(tone|dial|hold|pull|rein|scale|wide|narrow).* 抑え.* おさえ.* 控え.* ひかえ.*",
    "fast": "tighten.* 詰め.*",
}
