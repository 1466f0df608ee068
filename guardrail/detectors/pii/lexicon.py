"""Words that tell a name from a capitalised phrase. All are lower case and without accents."""

import unicodedata


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def bare(word: str) -> str:
    """`word` as the lists spell it."""
    word = word.lower().rstrip(".")
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


FUNCTION_WORDS = word_set("""
    about above after again against all already also always am an and another any anyone are around
    as at back be because been before behind being below between both but by can cannot could did
    does down during each either else even ever every everybody everyone few for from had has have
    her here him his how however i'd i'll i'm i've if in inside into is it its just let many maybe
    me might mine more most much must my near need never next no nobody none nor not nothing now of
    off ok okay on once one only onto or other our out over per please quick really same she should
    since some someone something sorry still such sure than thank thanks that the their them then
    there these they this those though through to today tomorrow too towards two under until up us
    very via was we were what when where whether which while who whom whose why with within without
    would yeah yes yesterday yet you your yours can't didn't don't doesn't isn't won't
""")

# What code and empty forms have where a name would be.
PLACEHOLDERS = word_set("""
    anonymous args bar blank bool boolean char data default empty enter example false field first
    fname foo full hidden input int invalid last lname middle missing na name names nan nil null
    number object optional param redacted required self str string surname tbd test text true type
    undefined unknown val value varchar xxx
""")

# Not surnames, but often capitalised where a name could stand.
_NOT_NAMES = word_set("""
    admin administrator agent ai alexa applicant assistant bard bot bro buddy candidate chat chatbot
    chatgpt claude client clients colleague colleagues committee community copilot customer
    customers dad darling dear deepseek developer diary doc doctor dr dude employee family folks
    friend friends gemini gentlemen gpt grok guest guys hello hey hi hiring investor ladies llama
    madam manager mate member members miss mistral mom mr mrs ms mum officer operator owner parent
    parents partner patient people prof professor reader recipient reddit resident sir sirs siri
    staff stranger student students subscriber team tenant universe user users valued visitor world
    account address age api app application birth card city code contact country date details dob
    email error form gender home id info information mail message mobile note notes number online
    order page password phone policy record records ref report request sex signature ssn status
    street subject summary apt apartment suite tel time title update zip
    monday tuesday wednesday thursday friday saturday sunday january february september october
    november december afternoon evening morning night regards sincerely welcome
    bonjour ciao hallo hola
    amazon android anthropic aws azure docker excel github google java javascript kafka kubernetes
    linux microsoft office openai outlook pepper python react rust sql teams windows word
""")

# A phrase that holds one of these is an organisation or a thing.
THING_WORDS = word_set("""
    academy ag agency airlines association bank billing center centre clinic cloud co college
    company corp corporation council department desk enterprises foundation gmbh group holdings
    hospital inc industries institute insurance labs limited llc llp ltd marketing network news
    newsletter notifications partners plc project sales school security server service services
    software solutions store studio support system systems team technologies university
""")

NOT_NAMES = FUNCTION_WORDS | PLACEHOLDERS | THING_WORDS | _NOT_NAMES

# Common given names of many languages. They settle the cases where the cue alone is too weak.
GIVEN_NAMES = word_set("""
    aaron abdul abdullah abigail ada adam aditya adrian adriana agnes agnieszka ahmad ahmed aisha
    akira alan albert alberto alejandra alejandro aleksandr alessandro alex alexander alexandra
    alexandre alexei alexis alfred ali alice alicia alison allison alyssa amanda amber amelia amina
    amir amit amy ana ananya anastasia anders andre andrea andreas andrei andres andrew andrzej andy
    angela anil anita anja anjali ann anna anne annie anthony antoine anton antonio arjun arthur
    ashley astrid audrey ava ayse barbara barry beatriz ben benjamin bernard beth betty beverly bill
    billy bjorn bob bobby bonnie brad bradley brandon brenda brian brittany bruce bruno bryan caleb
    cameron camila camille carl carla carlos carmen carol caroline carolyn catherine cecilia charles
    charlie charlotte chen cheryl chiara chloe chris christian christina christine christopher cindy
    claire clara claudia colin connor craig cristina cynthia dan dana daniel daniela danielle danny
    darren dave david debbie deborah debra deepak denis denise dennis derek diana diane diego dmitri
    dmitry dominic donald donna doris dorothy doug douglas dylan eduardo edward elaine eleanor elena
    elias elijah elisa elizabeth ella ellen emeka emil emily emma emmanuel enrique eric erica erik
    erin esther ethan eugene eva evan eve evelyn fatima federico felipe felix fernanda fernando
    fiona frances francesca francesco francis francisco francois frank fred frederick gabriel
    gabriela gary george gerald giovanni giulia giuseppe gloria gordon grace graham greg gregory
    guillaume gustavo hana hannah hans harold harry hassan heather hector helen helena henrik henry
    hiroshi holly howard hugo hussein ian ibrahim igor imran ines ingrid irene irina isaac isabel
    isabella isabelle ivan jack jackie jacob jacqueline jacques jake james jamie jan jane janet
    janice jasmine jason javier jay jean jeff jeffrey jennifer jenny jens jeremy jerry jesse jessica
    jill jim jimmy jin joan joanna joao joe joel johan johann johanna johannes john johnny jon jonas
    jonathan jordan jorge jose josef joseph josh joshua joyce juan judith judy julia julian julie
    julien julio jurgen justin karen karim karin karl katarzyna kate katherine kathleen kathryn
    kathy katie kayla keith kelly ken kenji kenneth kevin khalid kim kimberly klaus kristen
    krzysztof kwame kyle larry lars laura lauren laurent lawrence layla leah lee leila lena leo leon
    leonardo leslie li liam lily linda lisa liz logan lorenzo lori louis louise luca lucas lucia
    lucy luis luisa lukas luke madison magdalena mahmoud manuel marc marcin marco marcos marcus
    marek margaret maria mariam mariana marie marilyn marina mario mark marko markus marta martha
    martin martina mary mateo matt matteo matthew matthias max maya megan mehmet mei melanie melissa
    mia michael michel michele michelle miguel mike mikhail min ming mohamed mohammad mohammed molly
    monica monika muhammad mustafa nadia nancy naomi natalia natalie natasha nathan neha neil
    nicholas nick nicolas nicole nikhil nikolai nina noah nora olga oliver olivia olivier omar oscar
    owen pablo pamela paolo patricia patrick paul paula paulo pavel pedro pete peter petra philip
    philippe phillip pierre piotr pooja priya rachel rafael rahul raj rajesh ralph ramon randy raul
    ravi raymond rebecca ricardo richard rick rita rob robert roberto robin rodrigo roger rohan ron
    ronald rosa rose roy russell ruth ryan sabine sally sam samantha samir samuel sandra sanjay sara
    sarah scott sean sebastian sergei sergey sergio shannon sharon shawn shirley silvia simon simone
    sofia sonia sophia sophie stefan stefano stephanie stephen steve steven sunil susan suzanne sven
    svetlana takashi tamara tanya tara tariq tatiana taylor teresa terry theodore theresa thomas
    tiffany tim timothy tina tobias todd tom tomas tomasz tony tracy travis tyler ursula valentina
    valerie vanessa veronica victor victoria vijay vikram viktor vincent virginia vladimir walter
    wayne wei wendy william wolfgang xavier yan yasmin yuki yuri yusuf zachary zainab zoe
""")
