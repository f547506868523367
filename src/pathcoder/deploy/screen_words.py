"""The words that the screen weighs, besides the names of histologies."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, extractOne

from pathcoder.codes import knowledge
from pathcoder.support.arrays import Ints
from pathcoder.text import cues
from pathcoder.text.word_lists import among, applied, having, lengths_of

#: What a word or a name says, from the mildest. `GROWTH` is as "tumor", `LAY` as "cancer", `GENERIC` as "carcinoma".
NOTHING, BENIGN, BENIGN_TUMOR, EXCEPTED, GROWTH, INVASIVE, DOUBTFUL, LAY, GENERIC, CANCER = range(10)
#: Names whose site decides.
BORDERLINE, UNLESS_SKIN, OF_SKIN, UNLESS_CERVIX, INTRAEPITHELIAL, DYSPLASIA = range(10, 16)

#: Names that no histology has. A longer name overrides those within it.
NAMES = {
    BENIGN: """atypical ductal hyperplasia, atypical lobular hyperplasia, atypical squamous cells, atypical nevus,
        atypical melanocytic nevus, atypical adenomatous hyperplasia, atypical mycobacteria, atypical pneumonia,
        reactive atypical, malignant hypertension, malignant nephrosclerosis, malignant hyperthermia,
        malignant otitis, metastatic calcification, metastatic abscess, tumor necrosis factor, invasive fungal,
        invasive aspergillosis, invasive candidiasis, within normal limits, foreign body, atypical hyperplasia,
        atypical lymphocytosis, ASC-US, complete cross section, vocal cord nodule, full cross section,
        atypia of undetermined significance, Paget disease of bone, fat necrosis, Sertoli cell only, ASC-H,
        minimal change disease, thin basement membrane, proton pump inhibitor, intrapulmonary lymph node,
        sinus histiocytosis, graft versus host, columnar cell change, effaced foot processes, gross only,
        gross examination only, gross identification, gross diagnosis only, complete response""",
    NOTHING: """situ hybridization, minimally invasive surgery, monoclonal antibody, non-invasive, tumor board,
        tumor bed, stroma, stoma, tumor marker, malignant potential, CA 125, CA 19, blasts than 5, than 5 blasts,
        blasts not increased""",
    CANCER: "Reed Sternberg cells, Auer rods, Breslow thickness, Breslow depth, Clark level, Ph-ALL, flat CIS",
    DYSPLASIA: "high grade dysplasia, severe dysplasia",
    INVASIVE: "well differentiated, moderately differentiated, lymphovascular invasion, perineural invasion",
    DOUBTFUL: """poorly differentiated, report to follow, small round blue cell, signet ring cells,
        light chain restriction, kappa restricted, lambda restricted, increased blasts, excess blasts,
        abnormal population, Bethesda 5, Bethesda 6, follicular neoplasm, Hurthle cell neoplasm,
        granular lymphocytosis, adrenal cortical tumor""",
}

_SAYING = {
    BENIGN: """abruption abscess accreta acellular acne actinomyces adenomatoid adenomatous adhesions aganglionic
        agenesis allergic alopecia amyloid anaemia anemia aneurysm angiodysplasia anovulatory anthracotic arthrosis
        ascus aspergilloma aspergillus asthma atelectasis atheroma atherosclerotic atresia atrophic atrophy avascular
        azoospermia bacteria bacterial barrett benign bite bleb blebs branchial bronchiolectasis bronchogenic bullae
        bunion burn bursa calcified calculi calculus callus candida caries caseating castleman cataract celiac
        chalazion chemical cholestatic cholesteatoma cholesterol cholesterolosis chorionic cicatrix cirrhotic cmv
        coeliac colloid conception condyloma condylomatous congested congestion contracture corn crescentic crohn
        crystals cyst cysts decidua decidualised decidualized deficiency degenerate degeneration degenerative
        demyelinating demyelination denervation dentigerous dermatosis dermoid diabetic dilatation dilated diverticula
        diverticular diverticulosis diverticulum duplication dupuytren dystrophic ectatic ectopic eczema edema
        edematous embolism embolus emphysema endometrioma endometriotic enterobius eosinophilia epulis erosion erosive
        erythema extruded exudate faecalith fecalith fibrin fibrinous fibrocartilage fibrocystic fibroid fibroids
        fibrotic fissure fistula fracture freckle fungal fungi gallstones ganglion gangrene gangrenous gestational
        giardia glaucoma gliotic glomeruli goiter goitre gout granulation granuloma granulomas granulomata
        granulomatous graves gvhd gynaecomastia gynecomastia haematoma haematopoiesis haemorrhage haemorrhoids
        haemosiderin hamartoma hamartomatous hashimoto healed healing healthy helicobacter hematogones hematoma
        hematopoiesis hemochromatosis hemolysis hemorrhage hemorrhagic hemorrhoid hemorrhoids hemosiderin
        hemosiderotic hernia herniated herpes heterotopia heterotopic hirschsprung hydrocele hydrosalpinx
        hyperkeratotic hypersensitivity hypertensive hypertrophy hyphae hypocellular hypospermatogenesis ichthyosis
        iga inactive infarct infarction infarcts infection infectious inflamed inflammation inflammatory injury
        innocent intussusception involution ischaemic ischemic itp keloid keratoconus keratotic kikuchi koilocytes
        koilocytic lactational leiomyomata lentigo lichen lichenoid lipomatous lsil lupus luteal luteum malformation
        malrotation meckel meconium megaloblastic melanosis menopausal menstrual molar mole molluscum mononucleosis
        morphea mucocele mucocoele multinodular mycetoma mycobacteria myopathic naevus necrotising necrotizing
        negative neuroma neutrophilic nevi nevus nilm nondiagnostic nonunion normal normocellular obstruction oedema
        oedematous organising organisms organizing osteophyte osteophytes pannus parasite parasites pemphigoid
        pemphigus peptic perforated physiologic pilonidal pinguecula pityriasis placenta plaque pneumocystis pneumonia
        polyclonal polyp polyps polytypic preterm previa prolapse proliferative prurigo pseudoaneurysm pseudocyst
        pseudogout pseudopolyp psoriasis pterygium purulent pus pyosalpinx radicular ranula reactive reflux
        regenerative rejection remnant remnants reparative rosacea ruptured sarcoid scabies scar scarred
        scarring sclerosed seborrheic seborrhoeic secretory seroma sialolith siderophages silicotic sjogren slough
        sludge spermatogenesis spondylolisthesis spongiotic steatotic stones stricture supernumerary suppurative
        suture syphilis tag tear thrombi thrombosed thrombus thyroglossal tinea tonsillolith tophus torsion transected
        trauma traumatic trichomonas trilineage trimester tuberculoma tuberculosis ulcer ulceration umbilical
        unremarkable unsatisfactory uremic urticaria varices varicose varix vasculopathic velamentous verruca villi
        viral vitiligo volvulus wart xanthoma yeast yeasts acrochordon alzheimer bxo eruption ishlt
        microcytic stasis urate ypt0 albicans caruncle grover tattoo""",
    NOTHING: "diagnosis prognosis mitosis necrosis apoptosis anastomosis anaplasia desmoplasia",
    GROWTH: "tumor tumors tumour tumours neoplasm neoplasms neoplastic neoplasia",
    INVASIVE: "invasive infiltrating situ microinvasive microinvasion invading invades",
    DOUBTFUL: """atypical anaplastic undifferentiated dedifferentiated monoclonal monotypic clonal aberrant
        lymphoblasts myeloblasts blasts net apl raeb nsclc ca mets malig cis suspicious worrisome pending deferred
        effaced sarcomatoid carcinomatous cancerous leukemic leukaemic lymphomatous myelodysplastic myeloproliferative
        lymphoproliferative hodgkin ewing wilms kaposi burkitt paget merkel rhabdoid figo fuhrman nottingham ajcc
        tnm rosai""",
    LAY: "cancer cancers malignancy malignancies",
    GENERIC: "carcinoma carcinomas",
    CANCER: "malignant metastatic metastasis metastases gleason",
}
_SAYS = {word: meaning for meaning, words in _SAYING.items() for word in words.split()}
_ENDINGS = {
    GENERIC: re.compile(r"^[yr]?pt[1-4][a-d]?(p?n[0-3x].*)?$"),
    CANCER: re.compile(r"^(?!pseudo|non).*(carcinoma|(sarcoma|blastoma|lymphoma|melanoma|leuka?emia|myeloma)s?$)"),
    DOUBTFUL: re.compile(
        r"...omas?$|^y?p?t[0-4x][a-d]?p?n[0-3x]|^ypt|^y?p[nm][1-3]|^(carcin[^o]?o?|malign)\w{0,3}$"
        r"|(myel|myelofibr|myeloscler|reticul|histiocyt|mastocyt|(sarc|lymph|gli|myel|blast|melan)omat)osis$|^myelodys"
    ),
    BENIGN: re.compile(
        r"..(itis|osis|iasis|[^o]plasia|opathy|ectasia|trophy|co?ele|penia|phytes?|philia)$"
        r"|^(hyper|meta)plastic$|^non(mal|neo)"
    ),
}
#: Every word that one of those finds has one of these, which are far quicker to look for.
_TELLTALE = re.compile(r"t[0-4x]|ypt|p[nm][1-3]|oma|ia\b|[ts]is\b|[tp]hy\b|carcin|malign|myel|ele\b|phyte|plastic|non")
_GRAVE = ("carcinoma", "adenocarcinoma", "sarcoma", "lymphoma", "melanoma", "leukemia", "malignant", "metastatic")

#: What a word tells of the specimen or the text. It may tell several. `DEEP` is any site but skin and cervix.
SKIN, GENITAL, DEEP, CERVIX, ANOGENITAL, NERVOUS, UPPER_GUT, CYTOLOGY, WARY, PART = (1 << bit for bit in range(10))
#: `DESCRIBING` words come with a tumour that was seen, `FINDING` ones introduce it, and `RETURNED` ones revive one.
PATHOLOGY, DESCRIBING, FINDING, ABNORMAL, TREATED, RETURNED = (1 << bit for bit in range(10, 16))
ANATOMY, ENGLISH, FOREIGN, NEGATION, BLASTS, FEW = (1 << bit for bit in range(16, 22))
#: `NORMAL` tissue is a result where nothing else is said. `ALL` may be the leukemia, and `TICK` marks a form's box.
NORMAL, COUNTING, ALL, WITH, TICK = (1 << bit for bit in range(22, 27))
_TELLING = {
    SKIN: """skin cutaneous epidermis epidermal dermis dermal shave punch mohs actinic solar keratoacanthoma bowen
        bowenoid scalp forehead temple cheek nose ala ear helix pinna eyelid eyebrow chin forearm arm hand finger
        shoulder back shin calf leg thigh foot dorsum ellipse""",
    GENITAL: """vulva vulvar vulval labium labia clitoris vagina vaginal penis penile prepuce foreskin glans scrotum
        scrotal testis testicle testicular spermatic""",
    DEEP: """tongue mouth oral buccal gingiva alveolar palate tonsil pharynx oropharynx hypopharynx nasopharynx larynx
        laryngeal laryngectomy glottis mandible mandibular mandibulectomy maxilla maxillectomy sinus parotid lung
        bronchus esophagus oesophagus bladder anus anal perianal conjunctiva lip vermilion mucous mucosa mucosal
        breast nipple node nodes metastatic metastasis colon stomach kidney prostate thyroid ovary uterus liver""",
    CERVIX: """cervix cervical endocervix endocervical ectocervix cin cin2 cin3 leep lletz cone conization pap
        colposcopy""",
    ANOGENITAL: "vulva vulvar vulval labium labia vagina vaginal anus anal perianal penis penile vin vain ain",
    NERVOUS: """brain cerebral cerebrum cerebellum cerebellar cerebellopontine brainstem pons intracranial craniotomy
        meninges meningeal dura dural intradural intramedullary intraspinal cauda filum conus pituitary sella sellar
        suprasellar pineal acoustic vestibular optic trigeminal cranial intraventricular cpa cp iac falx
        falcine tentorium tentorial parasagittal petroclival hypothalamus hypothalamic thalamic hippocampus callosum
        midbrain hypophysis hypophysectomy intrasellar transsphenoidal supratentorial infratentorial cns""",
    # Where a tumour that is benign elsewhere may be reportable.
    WARY: """frontal parietal occipital temporal spinal thalamus ventricle fossa convexity sphenoid extramedullary
        eighth viii testis testicle testicular orchiectomy""",
    PART: "lobe cord third fourth",
    UPPER_GUT: """esophagus oesophagus esophageal oesophageal barrett gastroesophageal stomach gastric duodenum
        duodenal ampulla pancreas pancreatic bile biliary gallbladder larynx vocal tongue oral bronchus""",
    CYTOLOGY: """cytology cytologic cytological cytopathology fna fnac smear pap washing washings brushing brushings
        lavage fluid effusion urine sputum bethesda thinprep surepath csf aspiration""",
    PATHOLOGY: """pathology pathologic histology histologic histological histologically microscopic specimen biopsy
        biopsies bx excision resection core cores section sections slide slides margin margins cell cells nuclei
        nuclear mitoses mitotic stain stains immunostains marrow blasts node nodes tissue mucosa epithelium glands
        stroma grade differentiated invasive invasion infiltrate lesion mass nodule tumor tumour diagnosis cytology
        aspirate flow necrosis positive fusion mutation""",
    ENGLISH: """the of and with is are was were for to in on at by from this that it its be been has have had not no
        or as but we you your our they their he she his her will can if then than into until about after all some""",
    FOREIGN: """el los las con sin para por una que se negativo negativa ausencia sem com não uma dos da foi le les
        du avec sans pas une dans aucun aucune et und kein keine keinen ohne mit nicht ist die das ein eine für im di
        della senza per il nessuna geen een het zonder niet voor och utan ingen nie bez z oraz de la""",
    DESCRIBING: """differentiated grade g1 g2 g3 gleason breslow invasive infiltrating invading invades infiltrates
        keratinizing keratinising margin margins measuring mm cm situ subtype otherwise histologic histological""",
    FINDING: """show shows showing reveal reveals demonstrate demonstrates contain contains containing consist
        consists seen present identified found noted positive involved involving involvement replaced infiltrated
        infiltration diagnostic diagnosis represent represents confirm confirms confirmed those features focus foci
        arising there disclose discloses""",
    ABNORMAL: "abnormality abnormalities pathology change changes alteration alterations lesion lesions disease",
    RETURNED: "relapse relapsed recurrence recurrent persistent residual involved involvement similar deposit deposits",
    NEGATION: "not cannot never absent excluded unlikely lacking neither nor none over",
    BLASTS: "blasts myeloblasts",
    COUNTING: "are at comprise constitute represent about approximately",
    ALL: "all",
    WITH: "with",
    TICK: "x",
    NORMAL: """adipose fibroadipose fibrofatty fibroconnective fibromuscular fat cartilage synovium aggregate aggregates
        preserved intact fimbriated luminal lumen mucus macrophages histiocytes squames mesothelial apocrine oxyntic
        transformation hardware device implant calcifications microcalcifications debris clot lake arrest progestin""",
    ANATOMY: "bm ln bx",
    TREATED: """chemotherapy chemo chemoradiation chemoradiotherapy radiotherapy radiation xrt therapy treated
        treatment induction maintenance consolidation transplant bcg tamoxifen aged since remission childhood
        autograft allograft letrozole anastrozole""",
}
_TELLS: dict[str, int] = {}
for _flag, _words in _TELLING.items():
    _TELLS |= {word: _TELLS.get(word, 0) | _flag for word in _words.split()}
#: A normal percentage of blasts.
_FEW = re.compile(r"[0-4](\.\d+)?")
#: A word that is not listed tells nothing unless it has one of these.
_UNLISTED = re.compile(r" [0-4]|ectomy|mab|nib")
#: A size, a block, a gene or a band, such as `2.5cm`, `a12`, `runx1t1` or `11q23.3`.
_CODE = re.compile(r"[\d.x]+[a-z]{0,3}|[a-z]{1,6}\d+([a-z]{1,3}\d+)?[a-z]{0,2}|\d*([pq][\d.]+)+")


def all_say(words: list[str]) -> Ints:
    """What each one `says`. Most are seen at once to say nothing."""
    edits = cdist(_GRAVE, words, scorer=Levenshtein.distance).min(axis=0)
    near = edits <= 1 + lengths_of(words) // 8
    return applied(says, words, near | among(_SAYS, words) | having(_TELLTALE, words))


def says(word: str) -> int:
    """A word that is nearly "carcinoma", or the like, may be one that a scan has spoilt."""
    if word in _SAYS:
        return _SAYS[word]
    for meaning, ending in _ENDINGS.items() if _TELLTALE.search(word) else ():
        if ending.search(word):
            return meaning
    near = len(word) > 6 and extractOne(word, _GRAVE, scorer=Levenshtein.distance, score_cutoff=1 + len(word) // 8)
    return DOUBTFUL if near and word not in ("melanotic", "leukemoid", "lymphoid") else NOTHING


def all_tell(words: list[str]) -> Ints:
    """What each one `tells`. Most are seen at once to tell nothing."""
    return applied(tells, words, among(_TELLS, words) | among(_anatomy(), words) | having(_UNLISTED, words))


def tells(word: str) -> int:
    flags = (
        _TELLS.get(word, 0) | (ANATOMY | PATHOLOGY) * word.endswith("ectomy") | TREATED * word.endswith(("mab", "nib"))
    )
    flags |= FEW * bool(_FEW.fullmatch(word))
    return flags | ANATOMY * (word in _anatomy() and not flags & ENGLISH)


def oddness(word: str) -> int:
    """1 if it looks misspelt, and 2 if it has digits as well."""
    if len(word) <= 4 or _CODE.fullmatch(word) or _usual_triples().issuperset(_triples(word)) or says(word) == BENIGN:
        return 0
    return 1 if word.isalpha() else 2


@cache
def _anatomy() -> set[str]:
    """The words of the sites' names."""
    return set(re.findall(r"[a-z]{3,}", " ".join(name for name, _ in knowledge.site_names()).lower()))


@cache
def _usual_triples() -> set[tuple[str, ...]]:
    """The runs of three letters that any listed word has."""
    others = [name for name, _ in knowledge.histology_names()], cues.FORWARD.values(), cues.BACKWARD.values()
    english = [words for flag, words in _TELLING.items() if flag != FOREIGN]
    listed = " ".join(chain(_anatomy(), _SAYS, NAMES.values(), english, *others)).lower()
    return {triple for word in set(re.findall("[a-z]+", listed)) for triple in _triples(word)}


def _triples(word: str) -> Iterator[tuple[str, ...]]:
    return zip(word, word[1:], word[2:], strict=False)
